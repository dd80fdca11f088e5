"""Chat completions with DeepSeek's cache counts, for OpenCode, pi and aider."""

import json
from collections.abc import Mapping

from ..script import THOUGHT, Answer, Json, Kind, Request
from . import wire

ROUTE = "/chat/completions"
WRITES_CACHE = False


def parse(path: str, headers: Mapping[str, str], body: Json) -> Request:
    system = "".join(wire.texts(body["messages"][0]["content"]))
    kind: Kind = "compaction"
    if body.get("tools") or "SEARCH/REPLACE" in system:
        kind = "main"
    elif "commit message" in system or "title" in system[:300].lower():
        kind = "side"
    return Request(body["model"], wire.history(body["messages"]), kind, bool(body.get("stream")), body)


def render(request: Request, answer: Answer) -> list[str]:
    usage = answer.usage
    counts = {
        "prompt_tokens": usage.context,
        "completion_tokens": usage.output,
        "total_tokens": usage.context + usage.output,
        "prompt_cache_hit_tokens": usage.cache_read,
        "prompt_cache_miss_tokens": usage.input,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    }
    message = _message(request, answer)
    finish = "tool_calls" if "tool_calls" in message else "stop"
    head = {"id": answer.id, "model": request.model, "created": 0}
    if not request.stream:
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return [json.dumps({**head, "object": "chat.completion", "choices": choices, "usage": counts})]

    def chunk(delta: Json, finish: str | None = None, **extra: Json) -> Json:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return {**head, "object": "chat.completion.chunk", "choices": choices, **extra}

    thought = {"role": "assistant", "reasoning_content": THOUGHT}
    *body, last = wire.events([chunk(thought), chunk(message), chunk({}, finish, usage=counts)])
    return [*body, last + "data: [DONE]\n\n"]


def _message(request: Request, answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.text}
    if not request.body.get("tools"):  # aider reads its edits from the text
        message["content"] += "".join(f"\n\n{call.arguments}" for call in answer.calls)
    elif answer.calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{answer.id}{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(answer.calls)
        ]
    return message
