"""Anthropic Messages, for Claude Code and DeepSeek Harness."""

import json
from collections.abc import Iterator, Mapping

from ..script import THOUGHT, Answer, Json, Kind, Request
from . import wire

ROUTE = "/messages"
WRITES_CACHE = True
ASKS_FOR_COMPACTION = ("TEXT ONLY", "compaction engine")  # both agents keep their tools on offer


def parse(path: str, headers: Mapping[str, str], body: Json) -> Request:
    history = wire.history(body["messages"], injected=("<system-reminder>",))
    kind: Kind = "main" if body.get("tools") else "side"
    if any(words in (history[-1] or "") for words in ASKS_FOR_COMPACTION):
        kind = "compaction"
    return Request(body["model"], history, kind, bool(body.get("stream")), body)


def render(request: Request, answer: Answer) -> list[str]:
    blocks: list[Json] = [
        {"type": "thinking", "thinking": THOUGHT, "signature": "c2ln"},
        {"type": "text", "text": answer.text},
        *(
            {"type": "tool_use", "id": f"toolu_{answer.id}{index}", "name": name, "input": arguments}
            for index, (name, arguments) in enumerate(answer.calls)
        ),
    ]
    usage = {
        "input_tokens": answer.usage.input,
        "cache_read_input_tokens": answer.usage.cache_read,
        "cache_creation_input_tokens": answer.usage.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": answer.usage.cache_write,
            "ephemeral_1h_input_tokens": 0,
        },
        "output_tokens": answer.usage.output,
    }
    stop = {"stop_reason": "tool_use" if answer.calls else "end_turn", "stop_sequence": None}
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "model": request.model}
    if not request.stream:
        return [json.dumps({**message, **stop, "content": blocks, "usage": usage})]
    # As in the real API, the opening event has a placeholder where the output count will be.
    opening = {**message, **dict.fromkeys(stop), "content": [], "usage": {**usage, "output_tokens": 1}}
    *body, delta, end = wire.events(
        [
            {"type": "message_start", "message": opening},
            *(event for index, block in enumerate(blocks) for event in _block_events(index, block)),
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
    )
    return [*body, delta + end]


def _block_events(index: int, block: Json) -> Iterator[Json]:
    if block["type"] == "tool_use":
        empty: Json = {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    else:
        empty = {name: "" for name in block if name != "type"}
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
    yield {"type": "content_block_start", "index": index, "content_block": block | empty}
    yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": index}
