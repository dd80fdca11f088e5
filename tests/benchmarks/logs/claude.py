"""Claude Code's session log, as version 2.1.358 writes it, trimmed to the common rows."""

import json
from pathlib import Path
from typing import Any

from .session import CWD, MB, Edit, Row, Session, join


class ClaudeSession(Session):
    """One row per content block; every row repeats its message's id and usage."""

    compact_at = 167_000
    version = "2.1.358"
    model = "claude-sonnet-4-5-20250929"
    parent: str | None = None

    def home_path(self) -> Path:
        return Path(".claude/projects", CWD.replace("/", "-"), f"{self.id}.jsonl")

    def row(self, body: Row, **extra: Any) -> None:
        head = {"parentUuid": self.parent, "isSidechain": False}
        self.parent = self.fill.uuid()
        tail = {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": CWD,
            "sessionId": self.id,
            "version": self.version,
            "gitBranch": "main",
        }
        self.emit(head | body | {"uuid": self.parent, "timestamp": self.stamp()} | extra | tail)

    def note(self, kind: str, **fields: Any) -> None:
        """A bookkeeping row: outside the conversation, with no usage."""
        self.emit({"type": kind, "sessionId": self.id, "timestamp": self.stamp(), **fields})

    def user(self, content: str | list[Row], **extra: Any) -> None:
        self.row({"type": "user", "message": {"role": "user", "content": content}}, **extra)

    def assistant(self, last: Row) -> None:
        self.note(
            "api-request",
            id=self.fill.uuid(),
            version=self.version,
            params={"model": self.model, "betas": self.fill.words[:60], "max_tokens": 128_000},
            tail=[self.rng.randbytes(32).hex() for _ in range(4)],
        )
        blocks: list[Row] = []
        if self.rng.random() < 0.5:
            thinking = self.fill.prose(50)
            blocks.append({"type": "thinking", "thinking": thinking, "signature": self.fill.blob(600)})
        if last["type"] != "text" and self.rng.random() < 0.45:
            blocks.append({"type": "text", "text": self.fill.prose(20)})
        blocks.append(last)
        usage = self.bill(len(json.dumps(blocks)))
        message_id, request_id = self.fill.ident("msg_01"), self.fill.ident("req_01")
        stop_reason = "end_turn" if last["type"] == "text" else "tool_use"
        for index, block in enumerate(blocks):
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": stop_reason,
                "stop_sequence": None,
                "usage": {
                    "input_tokens": usage.input,
                    "cache_creation_input_tokens": usage.cache_write,
                    "cache_read_input_tokens": usage.cache_read,
                    "output_tokens": usage.output,
                    "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
                    "service_tier": "standard",
                    "cache_creation": {
                        "ephemeral_1h_input_tokens": 0,
                        "ephemeral_5m_input_tokens": usage.cache_write,
                    },
                },
            }
            body = {"message": message, "apiBlockIndex": index, "requestId": request_id}
            self.row(body | {"type": "assistant"}, effort="medium", madeBy="model")

    def tool(
        self, name: str, args: Row, shown: str | list[Row], result: Row | str, failed: bool = False
    ) -> None:
        call_id = self.fill.ident("toolu_01")
        self.assistant({"type": "tool_use", "id": call_id, "name": name, "input": args})
        self.note("call-started", toolUseId=call_id, name=name, input=args, lastRowUuid=self.parent)
        block: Row = {"tool_use_id": call_id, "type": "tool_result", "content": shown}
        if failed:
            block["is_error"] = True
        self.user([block], toolUseResult=result, sourceToolAssistantUUID=self.parent)
        if self.rng.random() < 0.15:
            reminder = {"type": "task_reminder", "content": [], "itemCount": 0}
            self.row({"attachment": reminder, "type": "attachment"})

    def log_start(self) -> None:
        self.emit({"type": "permission-mode", "permissionMode": "default", "sessionId": self.id})

    def log_prompt(self, text: str) -> None:
        self.user(text)
        snapshot: Row = {
            "messageId": self.parent,
            "trackedFileBackups": {},
            "timestamp": self.stamp(),
        }
        self.emit(
            {
                "type": "file-history-snapshot",
                "messageId": self.parent,
                "snapshot": snapshot,
                "isSnapshotUpdate": False,
            }
        )

    def log_answer(self, text: str) -> None:
        self.assistant({"type": "text", "text": text})

    def log_shell(self, command: str, output: str, failed: bool) -> None:
        args = {"command": command, "description": "Run tests"}
        if failed:
            shown = f"Exit code 1\n{output}"
            self.tool("Bash", args, shown, f"Error: {shown}", failed=True)
        else:
            result = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
            self.tool("Bash", args, output, result)

    def log_read(self, path: str, lines: list[str]) -> None:
        shown = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        file = {
            "filePath": path,
            "content": join(lines),
            "numLines": len(lines),
            "startLine": 1,
            "totalLines": len(lines),
        }
        self.tool("Read", {"file_path": path}, shown, {"type": "text", "file": file})

    def log_edit(self, edit: Edit) -> None:
        old, new = "\n".join(edit.old), "\n".join(edit.new)
        hunk = {
            "oldStart": edit.start + 1,
            "oldLines": len(edit.old),
            "newStart": edit.start + 1,
            "newLines": len(edit.new),
            "lines": edit.diff,
        }
        args = {"file_path": edit.path, "old_string": old, "new_string": new, "replace_all": False}
        result = {
            "filePath": edit.path,
            "oldString": old,
            "newString": new,
            "originalFile": edit.original,
            "structuredPatch": [hunk],
            "userModified": False,
            "replaceAll": False,
        }
        self.tool("Edit", args, f"The file {edit.path} has been updated successfully.", result)

    def log_write(self, path: str, lines: list[str]) -> None:
        content = join(lines)
        result: Row = {
            "type": "create",
            "filePath": path,
            "content": content,
            "structuredPatch": [],
        }
        shown = f"File created successfully at: {path}"
        self.tool("Write", {"file_path": path, "content": content}, shown, result)

    def log_image(self, path: str) -> None:
        data = self.fill.blob(MB // 2)  # the row holds the image twice
        source = {"type": "base64", "data": data, "media_type": "image/png"}
        result = {"type": "image", "file": {"base64": data, "type": "image/png"}}
        self.tool("Read", {"file_path": path}, [{"type": "image", "source": source}], result)

    def log_compaction(self, before: int, summary: str) -> None:
        previous, self.parent = self.parent, None
        self.row(
            {
                "logicalParentUuid": previous,
                "type": "system",
                "subtype": "compact_boundary",
                "content": "Conversation compacted",
                "level": "info",
                "compactMetadata": {"trigger": "auto", "preTokens": before},
            }
        )
        self.user(summary, isVisibleInTranscriptOnly=True, isCompactSummary=True)
