"""Say what a file is, when it is in no format that flipwatch reads."""

import re
from pathlib import Path

from flipwatch.agents.stored import first_chunk

_SIGNS = {
    "a SWE-agent trajectory": (
        b'"(?:trajectory|history|environment)"',
        b'"(?:thought|replay_config|swe_main)"',
    ),
    "a mini-SWE-agent trajectory": (b'"(?:mini_version|trajectory_format)"',),
    "an OpenHands log": (b'"source": ?"(?:agent|user|environment)"', b'"(?:action|observation|llm_message)"'),
    "a session that OpenCode exported": (rb'\A\W*"info": ?\{[^}]*"id": ?"ses_',),
    "part of OpenCode's JSON store from before 1.2": (rb'\A[^\[]*"(?:id|sessionID)": ?"ses_',),
}
_DOCUMENT = re.compile(rb'\W{0,3}(?:\[\s*[{\]]|\{\s*["}])')


def why_unread(path: Path, has_rows: bool) -> str:
    """The rest of a sentence that begins with the path."""
    head = first_chunk(path)
    if _DOCUMENT.match(head):
        for name, signs in _SIGNS.items():
            if all(re.search(sign, head) for sign in signs):
                return f"looks like {name}, which flipwatch does not read"
    if has_rows:
        cause = "its JSON rows are not those of any known agent"
    elif _DOCUMENT.match(head):
        cause = "it is a JSON document, whole or cut short, of no known agent"
    else:
        cause = "it holds no UTF-8 JSON lines"
    return f"is not a journal or an agent's log: {cause}"
