"""What a test's scripted agent can do. It runs as a real process, and notes each call in a ledger.

Under the name `claude` it keeps a session log as Claude Code does; otherwise it prints usage lines.
"""

import json
import os
import re
import socket
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

HOME = Path.home()
IS_CLAUDE = Path(sys.argv[0]).name == "claude"
DESIGNS = ("with lock:\n    value = fetch(key)\n", "value = cache.setdefault(key, fetch(key))\n")


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


session = option("--session-id") or option("--resume") or str(uuid.uuid4())


def note(name, value=""):
    """Leave a line for the test to find."""
    with (HOME / f"{name}.notes").open("a") as notes:
        notes.write(json.dumps(value) + "\n")


def wait_for(name):
    while not (HOME / name).exists():
        time.sleep(0.01)


def log(kind, **fields):
    now = datetime.fromtimestamp(time.time(), UTC).isoformat()
    row = {"type": kind, "sessionId": session, "cwd": str(Path.cwd()), "timestamp": now, **fields}
    folder = HOME / ".claude/projects/project"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{session}.jsonl").open("a") as file:
        file.write(json.dumps(row) + "\n")


def begin(prompt, id=None):
    """Open a session, and say which process writes it."""
    global session
    session = id or session
    log("user", message={"content": prompt})
    (HOME / ".claude/sessions").mkdir(exist_ok=True)
    (HOME / f".claude/sessions/{os.getpid()}.json").write_text(json.dumps({"sessionId": session}))
    note("pids", os.getpid())


def call(context=1000, output=0, *, says="", tool=None, model="claude-sonnet-4-6"):
    usage = {"input_tokens": context, "output_tokens": output}
    note("calls", context + output)
    if not IS_CLAUDE:
        print(json.dumps({"model": model, "usage": usage}), flush=True)
        return
    content = [{"type": "text", "text": says}, *([tool] if tool else [])]
    message = {"id": uuid.uuid4().hex, "model": model, "stop_reason": "end_turn", "usage": usage}
    log("assistant", message={**message, "content": content})


def ask(event, **more):
    """Speak for the hook that flipwatch has added. Returns the answer, which may be long in coming."""
    shim = Path(os.environ["CLAUDE_CODE_PLUGIN_DIRS"].split(":")[-1], "hooks/claude-code.js").read_text()
    body = json.dumps({"event": event, "session": session, "model": "claude-sonnet-4-6", **more}).encode()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(json.loads(re.search("SOCKET = (.*)", shim)[1]))
        link.sendall(b"POST /claude-code HTTP/1.1\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body))
        return json.loads(link.makefile("rb").read().partition(b"\r\n\r\n")[2])


def gated_call(context=1000, *, reply=lambda: None, is_logged=True, **more):
    """Exits if it is told to stop. `reply` runs while the reply is in flight."""
    if reason := ask("before", **more).get("stop"):
        note("told", reason)
        sys.exit(0)
    note("started")
    reply()
    if is_logged:
        call(context)
    else:
        note("calls", context)
    ask("after", usage={"input_tokens": context, "output_tokens": 0}, **more)


def use_tool(context=1000, name="Bash", work=lambda: None, result="ok", **given):
    id = uuid.uuid4().hex
    call(context, tool={"type": "tool_use", "id": id, "name": name, "input": given})
    work()
    log("user", message={"content": [{"type": "tool_result", "tool_use_id": id, "content": result}]})


def flip(number):
    Path("cache.py").write_text(f"import cache\n{DESIGNS[number % 2]}print('done')\n")


def call_for_ever(context=1000, pause=0.1):
    while True:
        call(context)
        time.sleep(pause)
