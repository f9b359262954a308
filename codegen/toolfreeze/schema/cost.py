"""Estimates how many tokens a tool's definition adds to each request."""

import json
import re
from collections.abc import Mapping
from typing import Any

# Tokenizers keep a common word whole, and cut numbers and punctuation into short runs. Outside
# ASCII a character is about one token, which the last branch gives.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,10}| ?[A-Z]{1,4}|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,4}|\S")


def tokens(record: Mapping[str, Any]) -> int:
    """Estimate tokens from the name, description and input schema, which are what a model is sent.

    Each provider has its own tokenizer and framing, so this is for comparing, not for billing.
    """
    sent = {key: record[key] for key in ("name", "description", "input_schema")}
    return len(_TOKEN.findall(json.dumps(sent, ensure_ascii=False, separators=(",", ":"))))
