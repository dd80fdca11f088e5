"""What a test's scripted agent can do. It runs as a real process, and notes each call in a ledger.

Under the name `claude` it keeps a session log as Claude Code does; otherwise it prints usage lines.
"""

import json
import os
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
    now = datetime.now(UTC).isoformat()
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
