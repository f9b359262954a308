from .limits import *
