import os
from types import SimpleNamespace

from pydantic import BaseModel, field_validator


class Money(BaseModel):
    """An amount."""

    cents: int
    currency: str = "EUR"
    token: str = os.environ["SHOP_TOKEN"]

    @field_validator("cents")
    @classmethod
    def lucky(cls, cents):
        if cents == 13:
            raise ValueError("unlucky")
        return cents


def load_settings(strict=False):
    return SimpleNamespace(max_page=50, token=os.environ["SHOP_TOKEN"])
