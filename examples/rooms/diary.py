"""Who has which room, and when."""

from collections.abc import Iterable
from itertools import count

from .models import Booking, Room, Slot


class Diary:
    def __init__(self, rooms: Iterable[Room]) -> None:
        self.rooms = {room.name: room for room in rooms}
        self._bookings: dict[int, tuple[str, Booking]] = {}
        self._ids = count(1)

    def is_free(self, room: str, slot: Slot) -> bool:
        return not any(
            each.room == room and each.slot.start < slot.end and slot.start < each.slot.end
            for _, each in self._bookings.values()
        )

    def add(self, user: str, room: str, title: str, slot: Slot) -> Booking:
        if room not in self.rooms:
            raise LookupError(f"there is no room {room!r}: choose from {', '.join(self.rooms)}")
        if not self.is_free(room, slot):
            raise ValueError(f"{room} is taken then")
        booking = Booking(id=next(self._ids), room=room, title=title, slot=slot)
        self._bookings[booking.id] = user, booking
        return booking

    def get(self, user: str, booking_id: int) -> Booking:
        """One of the user's own bookings."""
        if booking_id not in self._bookings or self._bookings[booking_id][0] != user:
            raise LookupError(f"you have no booking {booking_id}")
        return self._bookings[booking_id][1]

    def remove(self, user: str, booking_id: int) -> Booking:
        booking = self.get(user, booking_id)
        del self._bookings[booking_id]
        return booking
