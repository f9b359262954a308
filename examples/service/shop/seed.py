"""Make the tables, add a customer and print their token: `python -m shop.seed`."""

import asyncio
import secrets

from sqlalchemy.ext.asyncio import AsyncSession

from .models import Base, Order, User, engine, hash_token


async def add_customer(item: str) -> str:
    token = secrets.token_urlsafe()
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with AsyncSession(engine) as db, db.begin():
        user = User(token_hash=hash_token(token))
        db.add(user)
        await db.flush()
        db.add(Order(user_id=user.id, item=item))
    await engine.dispose()
    return token


if __name__ == "__main__":
    print(asyncio.run(add_customer("teapot")))
