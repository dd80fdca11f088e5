"""Gemini generateContent and streamGenerateContent, for Gemini CLI."""

import json
from collections.abc import Mapping

from ..script import THOUGHT, Answer, Json, Kind, Request, ToolCall
from . import wire

ROUTE = (":generateContent", ":streamGenerateContent")
WRITES_CACHE = False


def parse(path: str, headers: Mapping[str, str], body: Json) -> Request:
    kind: Kind = "main"
    if not body.get("tools"):
        kind = "compaction" if "state_snapshot" in json.dumps(body.get("systemInstruction")) else "side"
    model, _, method = path.rpartition("/models/")[2].partition(":")
    history = wire.history(body["contents"], injected=("<session_context>",))
    return Request(model, history, kind, method.startswith("stream"), body)


def render(request: Request, answer: Answer) -> list[str]:
    schema = request.body.get("generationConfig", {}).get("responseJsonSchema")
    text = json.dumps(_harmless_value(schema)) if schema else answer.text
    calls = answer.calls
    if not calls and '"name": "complete_task"' in json.dumps(request.body.get("tools")):
        calls = [ToolCall("complete_task", {"result": {"response": text}})]  # how a subagent must end
    usage = answer.usage

    def chunk(parts: list[Json], counts: Json, **candidate: str) -> Json:
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}],
            "usageMetadata": {"promptTokenCount": usage.context, "totalTokenCount": usage.context, **counts},
            "modelVersion": request.model,
            "responseId": answer.id,
        }

    functions = [
        {"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"} for name, args in calls
    ]
    counts = {
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.context + usage.output,
    }
    last = chunk([{"text": text}, *functions], counts, finishReason="STOP")
    if not request.stream:
        return [json.dumps(last)]
    return wire.events([chunk([{"text": f"**Planning** {THOUGHT}", "thought": True}], {}), last])


def _harmless_value(schema: Json) -> object:
    """An answer for model routing, edit repair and the loop check, which always finds no loop."""
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", "").lower()
    if kind == "object":
        return {name: _harmless_value(part) for name, part in schema.get("properties", {}).items()}
    return {"integer": 80, "number": 0, "boolean": False, "array": []}.get(kind, "scripted")
