"""OpenAI Responses, for Codex."""

import json
from collections.abc import Mapping

from ..script import THOUGHT, Answer, Json, Kind, Request, ToolCall
from . import wire

ROUTE = "/responses"
WRITES_CACHE = True


def parse(path: str, headers: Mapping[str, str], body: Json) -> Request:
    metadata = json.loads(headers.get("x-codex-turn-metadata", "{}"))
    kind: Kind = "main"
    if metadata.get("request_kind") == "compaction":
        kind = "compaction"
    elif "format" in body.get("text", {}):
        kind = "side"
    elif metadata.get("thread_source") == "subagent":
        kind = "subagent"
    return Request(body["model"], wire.history(body["input"], ("<", "# AGENTS.md")), kind, True, body)


def render(request: Request, answer: Answer) -> list[str]:
    code_mode = all(tool.get("name") != "apply_patch" for tool in request.body.get("tools", []))
    items = [
        {
            "type": "reasoning",
            "id": f"rs_{answer.id}",
            "encrypted_content": "c2ln",
            "summary": [{"type": "summary_text", "text": THOUGHT}],
        },
        {
            "type": "message",
            "id": f"msg_{answer.id}",
            "role": "assistant",
            "phase": "commentary" if answer.calls else "final_answer",
            "content": [{"type": "output_text", "text": answer.text}],
        },
        *(
            {"id": f"fc_{answer.id}{index}", "call_id": f"call_{answer.id}{index}", **_item(call, code_mode)}
            for index, call in enumerate(answer.calls)
        ),
    ]
    usage = answer.usage
    counts = {
        "input_tokens": usage.context,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.context + usage.output,
    }
    response = {"id": f"resp_{answer.id}"}
    return wire.events(
        [
            {"type": "response.created", "response": response},
            *(
                {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
                for index, item in enumerate(items)
                for stage in ("added", "done")
            ),
            {"type": "response.completed", "response": {**response, "status": "completed", "usage": counts}},
        ]
    )


def _item(call: ToolCall, code_mode: bool) -> Json:
    """In code mode, every tool but those for subagents is called from a line of JavaScript."""
    name, arguments = call
    function = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    if name.endswith("_agent"):
        return {**function, "namespace": "collaboration"}
    if code_mode:
        name, arguments = "exec", f"text(await tools.{name}({json.dumps(arguments)}));"
    if isinstance(arguments, str):
        return {"type": "custom_tool_call", "name": name, "input": arguments}
    return function
