"""The database's tables."""

import hashlib

from sqlalchemy import ForeignKey
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    pass


class User(Base):
    __tablename__ = "users"
    id: Mapped[int] = mapped_column(primary_key=True)
    token_hash: Mapped[str] = mapped_column(unique=True)


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    item: Mapped[str]
    refunded: Mapped[bool] = mapped_column(default=False)


class Approval(Base):
    """A run that waits for its user's answer."""

    __tablename__ = "approvals"
    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    # The conversation so far, and the ids of the calls that wait, both as JSON.
    messages: Mapped[bytes]
    call_ids: Mapped[str]


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
