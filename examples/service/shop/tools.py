"""The agent's tools. The model never sees `db`, `user_id` or `progress`."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from toolfreeze import Injected, Progress, tool

from .models import Order


@tool(read_only=True, mask_errors=True)
async def list_orders(db: Injected[AsyncSession], user_id: Injected[int]) -> list[str]:
    """List the customer's orders."""
    orders = await db.scalars(select(Order).where(Order.user_id == user_id))
    return [f"{each.id}: {each.item}{' (refunded)' * each.refunded}" for each in orders]


@tool(requires_confirmation=True, mask_errors=True)
async def refund(
    db: Injected[AsyncSession], user_id: Injected[int], progress: Progress, order_id: int
) -> str:
    """Refund one of the customer's orders.

    Args:
        order_id: The order's number, from `list_orders`.
    """
    order = await db.get(Order, order_id)
    if order is None or order.user_id != user_id:
        return f"the customer has no order {order_id}"
    progress.log(f"refunding {order.item}")
    order.refunded = True
    await db.commit()
    return "refunded"
