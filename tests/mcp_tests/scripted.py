"""A stdio server that lists whatever it is told to, valid or not.

`scripted.py FILE`, where FILE holds the pages of its listing by cursor, and is read on each
request. A call's `do` argument says how to answer it; by default it is echoed. It speaks only the
handshake era or, with the variable MODERN set, only that of 2026.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path


def answer(method, params):
    if method == "server/discover":
        assert "MODERN" in os.environ, "as old SDKs do, this one crashes on an unknown request"
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "initialize" and "MODERN" not in os.environ:
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        }
    if method == "tools/list":
        return json.loads(Path(sys.argv[1]).read_bytes())[params.get("cursor", "first")]
    if method != "tools/call":
        return None
    arguments = params["arguments"]
    match arguments.get("do"):
        case "return":
            return arguments["result"]
        case "hang":
            time.sleep(600)
        case "write":
            return {"content": [{"type": "text", "text": "é" * (arguments["bytes"] // 6)}]}
        case "flood":
            while True:
                os.write(1, b"x" * 2**20)
        case "exit":
            os._exit(1)
        case "daemonize":
            # The daemon leaves the process group, and neither process heeds SIGTERM.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            arguments["daemon"] = os.fork()
            if not arguments["daemon"]:
                os.setsid()
                os.closerange(0, 3)
                time.sleep(120)
                os._exit(0)
    echo = {
        "name": params["name"],
        "arguments": arguments,
        "pid": os.getpid(),
        "env": {**os.environ},
    }
    return {"content": [], "structuredContent": echo}


modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}
envelope = modern if "MODERN" in os.environ else {}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = unknown if result is None else {"result": {**envelope, **result}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
