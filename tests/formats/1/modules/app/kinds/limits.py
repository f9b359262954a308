import sys
from typing import Annotated

from pydantic import Field

MAX_SEATS = 2 * 3
if sys.version_info >= (3, 11):
    Seats = Annotated[int, Field(ge=1, le=MAX_SEATS)]
else:
    Seats = str
