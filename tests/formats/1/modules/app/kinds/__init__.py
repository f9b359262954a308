from . import limits as limits
from .people import *
from .places import Stop as Stop
