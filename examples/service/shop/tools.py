"""The agent's tools. The model never sees `db`, `user_id` or `progress`."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from toolfreeze import Flatten, Injected, Progress, tool

from .models import Order


class Filter(BaseModel):
    refunded: bool = False


@tool(read_only=True, mask_errors=True, max_result_length=2000)
async def list_orders(
    db: Injected[AsyncSession], user_id: Injected[int], where: Flatten[Filter]
) -> list[str]:
    """List the customer's orders."""
    orders = await db.scalars(select(Order).filter_by(user_id=user_id, **where.model_dump()))
    return [f"{each.id}: {each.item}" for each in orders]


@tool(requires_confirmation=lambda to: to == "card", mask_errors=True)
async def refund(
    db: Injected[AsyncSession],
    user_id: Injected[int],
    progress: Progress,
    order_id: int,
    to: Literal["card", "voucher"] = "card",
) -> str:
    """Refund one of the customer's orders, by its number from `list_orders`."""
    order = await db.get(Order, order_id)
    if order is None or order.user_id != user_id or order.refunded:
        return f"the customer has no order {order_id} to refund"
    progress.log(f"refunding {order.item}")
    order.refunded = True
    await db.commit()
    return f"refunded by {to}"
