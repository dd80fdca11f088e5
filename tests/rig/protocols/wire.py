"""What the protocols share.

A protocol is a module with `ROUTE` (how the paths that it serves end), `WRITES_CACHE`,
`parse(path, headers, body) -> Request` and `render(request, answer) -> list[str]`.
"""

import json
from collections.abc import Iterable

from ..script import Json


def events(bodies: Iterable[Json]) -> list[str]:
    """Server-sent events, named after their type where they have one."""
    return [
        (f"event: {body['type']}\n" if "type" in body else "") + f"data: {json.dumps(body)}\n\n"
        for body in bodies
    ]


def texts(content: str | list[Json] | None) -> list[str]:
    return [content] if isinstance(content, str) else [p["text"] for p in content or () if "text" in p]


def history(messages: list[Json], injected: tuple[str, ...] = ()) -> list[str | None]:
    """The prompts and replies of a conversation, without the text that the agent itself injected."""
    found: list[str | None] = []
    for message in messages:
        if message.get("role") in ("assistant", "model"):
            found.append(None)
        elif message.get("role") == "user":
            parts = texts(message.get("content") or message.get("parts"))
            found += [text for text in parts if not text.startswith(injected)]
    return found
