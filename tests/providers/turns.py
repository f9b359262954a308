"""A model's turn as each provider puts it on the wire, whole and as a stream.

A call is (id, name, arguments). A turn with no calls is a plain answer.
"""

import json

TEXT = "One moment."
SIGNATURE = "c2lnbmVk"


def _halves(arguments):
    text = json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def openai(calls, stop=None):
    message = {"role": "assistant", "content": TEXT}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
            for id, n, a in calls
        ]
    reason = stop or ("tool_calls" if calls else "stop")
    choice = {"index": 0, "finish_reason": reason, "message": message}
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def openai_stream(calls):
    deltas = [{"role": "assistant", "content": TEXT}]
    for index, (id, name, arguments) in enumerate(calls):
        first = {"index": index, "id": id, "type": "function"}
        deltas.append({"tool_calls": [{**first, "function": {"name": name, "arguments": ""}}]})
        for half in _halves(arguments):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return [{**head, "choices": [choice]} for choice in choices]


def responses(calls, stop=None):
    text = {"type": "output_text", "text": TEXT, "annotations": []}
    done = {"status": "completed"}
    output = [
        {"type": "reasoning", "id": "rs", "summary": []},
        {"type": "message", "id": "msg", "role": "assistant", "content": [text], **done},
    ]
    for id, name, arguments in calls:
        call = {"call_id": id, "name": name, "arguments": json.dumps(arguments)}
        output.append({"type": "function_call", "id": f"item_{id}", **call, **done})
    return {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": "m",
        "status": "incomplete" if stop else "completed",
        "incomplete_details": stop and {"reason": stop},
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def responses_stream(calls):
    whole = responses(calls)
    opening = {**whole, "status": "in_progress", "output": []}
    events = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(whole["output"]):
        for step in ("added", "done"):
            kind = f"response.output_item.{step}"
            events.append({"type": kind, "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


def anthropic(calls, stop=None):
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE},
        {"type": "text", "text": TEXT},
        *({"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in calls),
    ]
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": stop or ("tool_use" if calls else "end_turn"),
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def anthropic_stream(calls):
    whole = anthropic(calls)
    events = [{"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}]
    for index, block in enumerate(whole["content"]):
        texts = [key for key in ("thinking", "signature", "text") if key in block]
        start = {**block, "input": {}} if "input" in block else block | dict.fromkeys(texts, "")
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        for key in texts:
            delta = {"type": f"{key}_delta", key: block[key]}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        for half in _halves(block["input"]) if "input" in block else ():
            delta = {"type": "input_json_delta", "partial_json": half}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": whole["stop_reason"]}
    events.append({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}})
    return [*events, {"type": "message_stop"}]


def gemini(calls, stop=None):
    parts = [{"functionCall": {"id": id, "name": n, "args": a}} for id, n, a in calls]
    if parts:
        parts[0]["thoughtSignature"] = SIGNATURE
    content = {"role": "model", "parts": [{"text": TEXT}, *parts]}
    return {"candidates": [{"content": content, "finishReason": stop or "STOP"}]}


def gemini_stream(calls):
    parts = gemini(calls)["candidates"][0]["content"]["parts"]
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    chunks[-1]["candidates"][0]["finishReason"] = "STOP"
    return chunks


def bedrock(calls, stop=None):
    uses = [{"toolUse": {"toolUseId": id, "name": n, "input": a}} for id, n, a in calls]
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": SIGNATURE}}}
    return {
        "output": {"message": {"role": "assistant", "content": [thought, {"text": TEXT}, *uses]}},
        "stopReason": stop or ("tool_use" if calls else "end_turn"),
    }


def bedrock_stream(calls):
    events = [{"messageStart": {"role": "assistant"}}]
    thoughts = {"text": "H"}, {"text": "m."}, {"signature": SIGNATURE}
    for index, delta in [*((0, {"reasoningContent": x}) for x in thoughts), (1, {"text": TEXT})]:
        events.append({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}})
    for index, (id, name, arguments) in enumerate(calls, 2):
        start = {"toolUse": {"toolUseId": id, "name": name}}
        events.append({"contentBlockStart": {"contentBlockIndex": index, "start": start}})
        for half in _halves(arguments):
            delta = {"toolUse": {"input": half}}
            events.append({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}})
    return [*events, {"messageStop": {"stopReason": bedrock(calls)["stopReason"]}}]


def ollama(calls, stop=None):
    message = {"role": "assistant", "content": TEXT}
    if calls:
        message["tool_calls"] = [
            {"id": id, "function": {"index": index, "name": name, "arguments": arguments}}
            for index, (id, name, arguments) in enumerate(calls)
        ]
    return {"model": "m", "message": message, "done": True, "done_reason": stop or "stop"}


def ollama_stream(calls):
    whole, empty = ollama(calls), {"role": "assistant", "content": ""}
    messages = [{**empty, "content": TEXT}]
    messages += [{**empty, "tool_calls": [c]} for c in whole["message"].get("tool_calls", ())]
    chunks = [{"model": "m", "message": message, "done": False} for message in messages]
    return [*chunks, {**whole, "message": empty}]


WHOLE = {
    "openai": openai,
    "openai-responses": responses,
    "anthropic": anthropic,
    "gemini": gemini,
    "bedrock": bedrock,
    "ollama": ollama,
}
STREAM = {
    "openai": openai_stream,
    "openai-responses": responses_stream,
    "anthropic": anthropic_stream,
    "gemini": gemini_stream,
    "bedrock": bedrock_stream,
    "ollama": ollama_stream,
}
