__all__ = ["MOST"]

MOST = 1000
COATS = 3
