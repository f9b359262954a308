MOST = 50
UNUSED = 1
COLOURS = ["red", "green"]
STRICT = True


class Limits:
    NOTE = 200
    OTHER = 3


def doubled(number):
    return number * 2


def camel(name):
    return name.upper()
