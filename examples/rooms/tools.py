"""What the model may do. It never sees an `Injected` parameter, so it cannot choose the user."""

import asyncio
from email.message import EmailMessage
from mailbox import Maildir
from typing import Annotated

from pydantic import Field

from toolfreeze import Injected, tool

from .diary import Diary
from .models import Booking, Equipment, Room, Slot


@tool(read_only=True)
def find_rooms(
    diary: Injected[Diary],
    slot: Slot,
    people: Annotated[int, Field(ge=1)] = 2,
    needs: tuple[Equipment, ...] = (),
) -> list[Room]:
    """List the rooms that are free and suitable, smallest first.

    Args:
        slot: When the meeting is.
        people: How many will attend.
        needs: What the room must have.
    """
    rooms = sorted(diary.rooms.values(), key=lambda room: room.seats)
    suitable = (room for room in rooms if room.seats >= people and {*needs} <= {*room.equipment})
    return [room for room in suitable if diary.is_free(room.name, slot)]


@tool
def book_room(
    diary: Injected[Diary], user: Injected[str], room: str, title: str, slot: Slot
) -> Booking:
    """Hold a room for the user.

    Args:
        room: A name that find_rooms gave.
        title: What the meeting is about.
        slot: When the meeting is.
    """
    return diary.add(user, room, title, slot)


@tool(requires_confirmation=True, destructive=True)
def cancel_booking(diary: Injected[Diary], user: Injected[str], booking_id: int) -> str:
    """Give up one of the user's bookings.

    Args:
        booking_id: The id that book_room gave.
    """
    booking = diary.remove(user, booking_id)
    return f"{booking.room} is free again at {booking.slot.start:%H:%M}"


@tool(timeout=10)
async def invite(
    diary: Injected[Diary],
    user: Injected[str],
    outbox: Injected[Maildir],
    booking_id: int,
    guests: Annotated[list[str], Field(min_length=1, max_length=20)],
) -> str:
    """Email an invitation to one of the user's bookings.

    Args:
        booking_id: The id that book_room gave.
        guests: Their email addresses.
    """
    booking = diary.get(user, booking_id)
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = user, ", ".join(guests), booking.title
    message.set_content(f"{booking.room}, {booking.slot.start:%Y-%m-%d at %H:%M}")
    await asyncio.to_thread(outbox.add, message)
    return f"invited {message['To']}"
