"""Assemble the chunks of a stream into the response that the provider would have sent whole.

The SDKs' own accumulators are not enough. Gemini, Bedrock and Ollama have none. OpenAI's raises at
the token limit, and garbles the calls of servers that repeat or leave out an index. Anthropic's
closes partial JSON, so that arguments which broke off look whole.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from itertools import zip_longest
from typing import Any

from .gemini import field, finish_reason
from .openai_responses import LAST_EVENTS
from .wire import Fields, Json, UnknownResponseError, as_json, as_text, error_of, fields, no_answer

# The strings that arrive in pieces. Any other is a label, which a server may repeat.
_PIECES = {
    *("arguments", "bytes", "content", "data", "input", "partial_json", "redactedContent"),
    *("reasoning", "reasoning_content", "reasoning_text", "refusal", "signature", "summary"),
    *("text", "thinking", "transcript"),
}
# The entries of a list that continue the entry before them.
_PROSE = ("text", "thinking", "reasoning.text", "reasoning.summary")
# A step of the JSON path at which a piece of a Gemini call's arguments belongs.
_STEP = re.compile(r"""\.([^.\[]+)|\[['"](.*?)['"]\]|\[([0-9]{1,6})\]""")


def assemble(items: Iterable[object]) -> Fields | None:
    """Return the whole response, or None if `items` are no stream. Raises if the stream broke."""
    chunks = [fields(item) for item in items]
    try:
        if (assembler := next(filter(None, map(_assembler, chunks)), None)) is None:
            return None
        for chunk in chunks:
            if error := error_of(chunk):
                raise no_answer(f"the stream failed: {error}")
        response = assembler(chunks)
    except (AttributeError, LookupError, TypeError, RecursionError) as problem:
        raise UnknownResponseError(f"the stream has a malformed chunk: {problem!r}") from problem
    if response is None:
        raise no_answer("the stream broke off before its last event")
    return response


def _assembler(chunk: Fields) -> Callable[[list[Fields]], Fields | None] | None:
    kind = as_text(chunk.get("type"))
    if kind == "chunk" or any("delta" in fields(each) for each in chunk.get("choices") or ()):
        return _chat
    if kind.startswith("response."):
        return _responses
    if kind == "message_start":
        return _anthropic
    if "messageStart" in chunk:
        return _bedrock
    if "candidates" in chunk or "promptFeedback" in chunk:
        return _gemini
    return _ollama if "message" in chunk and "done" in chunk else None


def _extend(whole: Json, piece: Json) -> None:
    """Add a delta to what has come so far."""
    for key, value in piece.items():
        old = whole.get(key)
        if not old:
            whole[key] = old if value is None else value
        elif not value:
            continue
        elif isinstance(old, dict):
            _extend(old, value)
        elif isinstance(old, list) or isinstance(value, list):
            whole[key] = _joined(old, value)
        elif key in _PIECES or (key == "name" and value != old):
            whole[key] += value


def _joined(*lists: list[Any] | str) -> list[Any]:
    # Mistral's content changes from a list to a string once it has stopped thinking.
    whole, more = ([{"type": "text", "text": x}] if isinstance(x, str) else x for x in lists)
    for entry in more:
        last, new = fields(whole[-1]), fields(entry)
        is_alike = all(last.get(key) == new.get(key) for key in ("type", "index"))
        if is_alike and new.get("type") in _PROSE and not last.get("signature"):
            _extend(whole[-1], entry)
        else:
            whole.append(entry)
    return whole


def _chat(chunks: list[Fields]) -> Fields | None:
    choices: dict[int, Json] = {}
    for chunk in chunks:
        # The SDK's `stream()` wraps each chunk in an event, and adds events that repeat it.
        for piece in as_json(fields(chunk.get("chunk", chunk)).get("choices")) or ():
            choice = choices.setdefault(piece.get("index") or 0, {"message": {"tool_calls": []}})
            delta = piece.get("delta") or {}
            count = len(calls := choice["message"]["tool_calls"])
            for call in delta.pop("tool_calls", None) or ():
                _add_chat_call(calls, call)
            _extend(choice["message"], delta)
            # A gateway may close with a reason of its own, after the model's "length".
            if choice.get("finish_reason") in (None, "", "stop", "tool_calls"):
                # Some servers give a reason after each call, which says nothing of the next.
                earlier = choice.get("finish_reason") if len(calls) == count else None
                choice["finish_reason"] = piece.get("finish_reason") or earlier
    ordered = [choices[index] for index in sorted(choices)]
    return {"choices": ordered} if ordered and ordered[0]["finish_reason"] else None


def _add_chat_call(calls: list[Json], piece: Json) -> None:
    """Add a call, or a piece of one. Servers repeat, change or leave out indexes and ids."""
    index, id = piece.pop("index", None), piece.get("id")
    name = fields(piece.get("function")).get("name")
    candidates = [each for each in calls if index in (None, each["index"])]
    if not (candidates or name):
        # Its index is new, but it may go on with a call that has its id, or is still open.
        candidates = _with_id(calls, id) if id else [x for x in calls[-1:] if _whole(x) is None]
    candidates = _with_id(candidates, id) or candidates
    if not candidates or (name and _starts_another(piece, index, candidates[-1])):
        calls.append(piece | {"index": index})
    else:
        _extend(candidates[-1], piece)


def _with_id(calls: list[Json], id: object) -> list[Json]:
    return [each for each in calls if id and each.get("id") == id]


def _starts_another(piece: Json, index: object, call: Json) -> bool:
    """Whether a piece that has a name is not of `call`, although its index would allow that."""
    name, id = fields(call.get("function")).get("name"), call.get("id")
    has_new_name = bool(name) and name != piece["function"]["name"]
    has_new_id = bool(id and piece.get("id")) and id != piece["id"]
    if index is None and (has_new_id or not id):
        return True
    if has_new_id or has_new_name:
        # One of the two may change within a call: a name comes in pieces, or each has a new id.
        return (has_new_id and has_new_name) or _whole(call) is not None
    # With no id, only whole arguments tell. Equal ones are a repeat, and empty ones an opening.
    return not id and bool(_whole(piece)) and _whole(call) not in (None, {}, _whole(piece))


def _whole(call: Json) -> Json | None:
    """Return a call's arguments, if all of them have come."""
    arguments = _parsed(fields(call.get("function")).get("arguments"))
    return arguments if isinstance(arguments, dict) else None


def _responses(events: list[Fields]) -> Fields | None:
    items: list[object] = []
    response = None
    for event in events:
        if event.get("type") == "response.created":
            items, response = [], None
        elif event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") in LAST_EVENTS:
            response = fields(event["response"])
    # Some servers leave the output out of the last event.
    return response and {
        **response,
        "object": "response",
        "output": response.get("output") or items,
    }


def _anthropic(events: list[Fields]) -> Fields | None:
    blocks: dict[int, Json] = {}
    reason, has_ended = None, False
    for event in events:
        match event.get("type"):
            case "message_start":
                # A call that the model's own code makes may come whole with the start.
                start = as_json(event.get("message")) or {}
                blocks = dict(enumerate(start.get("content") or ()))
                reason, has_ended = start.get("stop_reason"), False
            case "content_block_start":
                blocks[event["index"]] = as_json(event["content_block"])
            case "content_block_delta":
                delta = as_json(event["delta"])
                if delta["type"] == "citations_delta":
                    delta = {"citations": [delta["citation"]]}
                _extend(blocks[event["index"]], delta)
            case "content_block_stop" if event.get("incomplete"):
                del blocks[event["index"]]
            case "message_delta":
                reason = fields(event["delta"]).get("stop_reason") or reason
            case "message_stop":
                has_ended = True
    for block in blocks.values():
        if text := block.pop("partial_json", None):
            block["input"] = _parsed(text)
    return {"content": list(blocks.values()), "stop_reason": reason} if has_ended else None


def _bedrock(events: list[Fields]) -> Fields | None:
    blocks: dict[int, Json] = {}
    reason = None
    for event in events:
        if "messageStart" in event:
            blocks, reason = {}, None
        elif "messageStop" in event:
            reason = event["messageStop"]["stopReason"]
        elif body := event.get("contentBlockStart") or event.get("contentBlockDelta"):
            piece = deepcopy(body.get("start") or body.get("delta") or {})
            match piece:
                case {"reasoningContent": thought} if "redactedContent" not in thought:
                    piece = {"reasoningContent": {"reasoningText": {"text": "", **thought}}}
                case {"citation": citation}:
                    piece = {"citations": [citation]}
                case {"toolResult": list(content)}:
                    piece = {"toolResult": {"content": content}}
            _extend(blocks.setdefault(body["contentBlockIndex"], {}), piece)
    for block in blocks.values():
        if use := block.get("toolUse"):
            use["input"] = _parsed(use.get("input") or "{}")
        elif cited := block.pop("citations", None):
            content = [{"text": block.pop("text", "")}]
            block["citationsContent"] = {"content": content, "citations": cited}
    message = {"content": list(blocks.values())}
    return {"output": {"message": message}, "stopReason": reason} if reason else None


def _parsed(text: Any) -> object:
    """Parse a call's arguments. Text that is not JSON is kept, and fails that call."""
    with suppress(ValueError, TypeError):
        return json.loads(text)
    return text


def _gemini(chunks: list[Fields]) -> Fields | None:
    candidates: dict[int, Json] = {}
    for chunk in chunks:
        for piece in as_json(chunk.get("candidates")) or ():
            candidate = candidates.setdefault(piece.get("index") or 0, {"content": {"parts": []}})
            parts = fields(piece.get("content")).get("parts") or ()
            for part in parts:
                _add_part(candidate["content"]["parts"], part)
            # Some servers put a reason on every chunk, so only the last one's counts.
            if (reason := finish_reason(piece)) or parts:
                candidate["finishReason"] = reason
    ordered = [candidates[index] for index in sorted(candidates)]
    if ordered and not ordered[0].get("finishReason"):
        return None
    response: Json = {"candidates": ordered}
    for chunk in chunks:
        _extend(response, {k: as_json(field(chunk, k)) for k in ("modelVersion", "promptFeedback")})
    return response


def _add_part(parts: list[Json], part: Json) -> None:
    """Join text to the text before it. A signature must stay on the part that it came with."""
    both = [{k: v for k, v in each.items() if v and k != "text"} for each in (*parts[-1:], part)]
    if part.get("functionCall") is not None:
        _add_call(parts, part)
    elif both in ([{}, {}], [{"thought": True}] * 2):
        _extend(parts[-1], part)
    else:
        parts.append(part)


def _add_call(parts: list[Json], part: Json) -> None:
    """Add a call, or a piece of one: on request, Vertex streams arguments value by value."""
    piece = part["functionCall"]
    arguments = piece.pop("partialArgs", None) or ()
    last = parts[-1].get("functionCall") if parts else None
    if last and not piece.get("name") and last.pop("willContinue", None):
        _extend(parts[-1], part)
    else:
        parts.append(part)
    for argument in arguments:
        _add_argument(parts[-1]["functionCall"], argument)


def _add_argument(call: Json, argument: Json) -> None:
    steps: list[Any] = ["args"]
    steps += [int(n) if n else a or b for a, b, n in _STEP.findall(argument["jsonPath"])]
    values = (argument.get(key) for key in ("stringValue", "numberValue", "boolValue"))
    value = next((each for each in values if each is not None), None)
    if isinstance(value, float) and value.is_integer():
        # The SDK makes a float of every number.
        value = int(value)
    holder: Any = call
    for key, following in zip_longest(steps, steps[1:]):
        if isinstance(holder, list) and key == len(holder):
            holder.append(None)
        old = holder[key] if isinstance(holder, list) else holder.get(key)
        if following is None:
            holder[key] = old + (value or "") if isinstance(old, str) else value
        else:
            holder[key] = old or ([] if isinstance(following, int) else {})
            holder = holder[key]


def _ollama(chunks: list[Fields]) -> Fields | None:
    message: Json = {}
    for chunk in chunks:
        _extend(message, as_json(chunk.get("message")) or {})
    return {**chunks[-1], "message": message} if chunks[-1].get("done") else None
