"""The database and its tables."""

import hashlib
import os
import secrets

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

engine = create_async_engine(os.environ.get("SHOP_DATABASE", "sqlite+aiosqlite:///shop.db"))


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
    """A conversation that waits for its user's answer."""

    __tablename__ = "approvals"
    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: secrets.token_urlsafe())
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    history: Mapped[list[object]] = mapped_column(JSON)
    results: Mapped[str]


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
