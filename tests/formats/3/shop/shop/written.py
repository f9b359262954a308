def weigh(item, unit="kg"):
    return f"{item}: 2 {unit}"


WEIGH = {
    "name": "weigh",
    "description": "Weigh an item.",
    "input_schema": {
        "type": "object",
        "properties": {"item": {"type": "string"}, "unit": {"enum": ["kg", "lb"]}},
        "required": ["item"],
    },
}
HANDLERS = {"weigh": weigh}
