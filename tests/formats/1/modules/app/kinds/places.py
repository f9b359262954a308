from pydantic import BaseModel

from .people import Traveller

Route = list["Stop"]


class Stop(BaseModel):
    town: str
    guides: list[Traveller] = []
