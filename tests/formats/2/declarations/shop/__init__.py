from .limits import MOST as LARGEST
