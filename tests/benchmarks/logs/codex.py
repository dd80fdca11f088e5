"""Codex's rollout, as version 0.177.4 writes it, trimmed to the common rows."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from .filler import Filler
from .session import CHARS_PER_TOKEN, CWD, MB, Edit, Plan, Row, Session, join
from .truth import Truth


class CodexSession(Session):
    """Each request's usage is logged twice: in a record, and in a running total."""

    compact_at = 232_000
    window = 258_400
    model = "gpt-5-codex"

    def __init__(self, fill: Filler, truth: Truth, plan: Plan) -> None:
        super().__init__(fill, truth, plan)
        self.thread_usage: Counter[str] = Counter()
        self.turn_usage: Counter[str] = Counter()
        self.last_usage: dict[str, int] = {}
        self.turn_id = ""
        self.ordinal = 0

    def home_path(self) -> Path:
        name = f"{self.plan.start:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        return Path(".codex/sessions", name)

    def row(self, kind: str, payload: Row) -> None:
        head = {"timestamp": self.stamp(), "ordinal": self.ordinal, "type": kind}
        self.emit(head | {"payload": payload})
        self.ordinal += 1

    def event(self, kind: str, **fields: Any) -> None:
        self.row("event_msg", {"type": kind, **fields})

    def item(self, kind: str, **fields: Any) -> None:
        self.row("response_item", {"type": kind, **fields})

    def completed(self, kind: str, **fields: Any) -> None:
        item = {"type": kind, "id": self.fill.uuid(), **fields}
        self.event("item_completed", thread_id=self.id, turn_id=self.turn_id, item=item)

    def respond(self, kind: str, **fields: Any) -> None:
        thought = self.fill.size(900, 20_000) if self.rng.random() < 0.7 else 0
        if thought:
            self.completed("Reasoning", summary_text=[self.fill.prose(8)], raw_content=[])
            self.item("reasoning", summary=[], encrypted_content=self.fill.blob(thought))
        self.item(kind, **fields)
        usage = self.bill(thought + len(json.dumps(fields)))
        self.last_usage = {
            "input_tokens": usage.context,
            "cached_input_tokens": usage.cache_read,
            "cache_write_input_tokens": usage.cache_write,
            "output_tokens": usage.output,
            "reasoning_output_tokens": thought // CHARS_PER_TOKEN,
            "total_tokens": usage.context + usage.output,
        }
        self.turn_usage.update(self.last_usage)
        self.thread_usage.update(self.last_usage)
        record = {
            "thread_id": self.id,
            "turn_id": self.turn_id,
            "session_id": self.id,
            "response_id": self.fill.ident("resp_"),
            "model": self.model,
            "usage": self.last_usage,
            "turn_token_usage": self.turn_usage,
            "thread_token_usage": self.thread_usage,
        }
        self.row("token_usage_record", record)

    def token_count(self) -> None:
        info = {
            "total_token_usage": self.thread_usage,
            "last_token_usage": self.last_usage,
            "model_context_window": self.window,
        }
        primary = {
            "used_percent": round(80 * min(1, self.written / self.plan.size), 1),
            "window_minutes": 300,
            "resets_at": int(self.plan.start.timestamp()) + 300 * 60,
        }
        for _ in range(2 if self.rng.random() < 0.1 else 1):  # a repeat adds no usage
            self.event("token_count", info=info, rate_limits={"primary": primary})

    def tool(self, name: str, argument: Row | str, output: Row, kind: str, **fields: Any) -> None:
        call_id = self.fill.ident("call_")
        script = f"text(await tools.{name}({json.dumps(argument)}));"
        self.respond("custom_tool_call", call_id=call_id, name="exec", input=script)
        self.completed(kind, **fields)
        self.item("custom_tool_call_output", call_id=call_id, output=[output])
        self.token_count()

    def patch(self, path: str, body: list[str], change: Row) -> None:
        self.tool(
            "apply_patch",
            join(["*** Begin Patch", *body, "*** End Patch"]),
            {"type": "input_text", "text": "{}"},
            "FileChange",
            changes={path: change},
            status="completed",
            stdout=f"Success. Updated the following files:\n{path}\n",
            stderr="",
        )

    def log_start(self) -> None:
        meta = {
            "session_id": self.id,
            "id": self.id,
            "timestamp": self.stamp(),
            "cwd": CWD,
            "originator": "codex_exec",
            "cli_version": "0.177.4",
            "source": "exec",
            "model_provider": "openai",
            "base_instructions": {"text": " ".join(self.fill.prose(80) for _ in range(15))},
        }
        self.row("session_meta", meta)

    def log_prompt(self, text: str) -> None:
        self.turn_id, self.turn_usage = self.fill.uuid(), Counter()
        self.event("task_started", turn_id=self.turn_id, model_context_window=self.window)
        self.row("turn_context", {"turn_id": self.turn_id, "cwd": CWD, "model": self.model})
        self.item("message", role="user", content=[{"type": "input_text", "text": text}])
        self.completed("UserMessage", content=[{"type": "text", "text": text}])

    def log_answer(self, text: str) -> None:
        self.completed("AgentMessage", content=[{"type": "Text", "text": text}])
        self.respond("message", role="assistant", content=[{"type": "output_text", "text": text}])
        self.token_count()
        self.event("task_complete", turn_id=self.turn_id, last_agent_message=text)

    def log_shell(self, command: str, output: str, failed: bool) -> None:
        self.tool(
            "exec_command",
            {"cmd": command},
            {"type": "input_text", "text": output},
            "CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=f"file://{CWD}",
            status="failed" if failed else "completed",
            aggregated_output=output,
            exit_code=int(failed),
        )

    def log_read(self, path: str, lines: list[str]) -> None:
        self.log_shell(f"cat {path}", join(lines), failed=False)

    def log_edit(self, edit: Edit) -> None:
        header = f"@@ -{edit.start + 1},{len(edit.old)} +{edit.start + 1},{len(edit.new)} @@"
        change = {"type": "update", "unified_diff": join([header, *edit.diff]), "move_path": None}
        self.patch(edit.path, [f"*** Update File: {edit.path}", "@@", *edit.diff], change)

    def log_write(self, path: str, lines: list[str]) -> None:
        body = [f"*** Add File: {path}", *(f"+{line}" for line in lines)]
        self.patch(path, body, {"type": "add", "content": join(lines)})

    def log_image(self, path: str) -> None:
        image = {"type": "input_image", "image_url": f"data:image/png;base64,{self.fill.blob(MB)}"}
        self.tool("view_image", {"path": path}, image, "ImageView", path=path)

    def log_compaction(self, before: int, summary: str) -> None:
        self.row("compacted", {"message": summary})
        self.completed("ContextCompaction")
