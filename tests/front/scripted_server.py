"""A stdio MCP server with no SDK, which starts fast and misbehaves on request.

It reads `script.json` in its folder. It appends each line that it gets to `received`, and does not
start while a file named `hold` exists.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

STUBBORN = "import signal, time; signal.signal(15, signal.SIG_IGN); print(); time.sleep(60)"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def spawn(**options):
    command = [sys.executable, "-S", "-c", STUBBORN]
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options)
    child.stdout.readline()
    return child.pid


def call(name, arguments):
    if name == "exit":
        print('{"jsonrpc":"2.0","id":', end="", flush=True)
        print("out of disk", file=sys.stderr, flush=True)
        os._exit(arguments["status"])
    if name == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "spawn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN if arguments else signal.SIG_DFL)
        # Only Linux lets the supervisor follow a process that leaves the group.
        return {"pids": [os.getpid(), spawn(), spawn(start_new_session=sys.platform == "linux")]}
    if name == "ask":
        send(id=1, method="roots/list")
        return json.loads(sys.stdin.readline())
    if name == "long":
        return {"text": "x" * 2**26}
    while name == "endless":
        os.write(1, b'{"jsonrpc":"2.0","result":{"text":"' + b"x" * 2**20)
    if name == "noise":
        os.write(1, b"starting \xff\r\n\n[1]\n" + b"[" * 100_000 + b"\n")
    return {"arguments": arguments, "argv": sys.argv[1:]}


def main():
    Path("started").touch()
    while Path("hold").exists():
        time.sleep(0.01)
    script = json.loads(Path("script.json").read_text())
    if "crash" in script:
        sys.exit(script["crash"])
    for line in sys.stdin:
        with open("received", "a") as log:
            log.write(line[:1000].rstrip("\n") + "\n")
        message = json.loads(line) if line.startswith("{") else {}
        if "id" not in message or message["params"].get("name") == "hang":
            continue
        method, params = message["method"], message["params"]
        if method == "initialize":
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
        elif method == "tools/list":
            result = {"tools": [{"name": name} for name in script["tools"]]}
        else:
            result = call(params["name"], params["arguments"])
        send(id=message["id"], result=result)


main()
