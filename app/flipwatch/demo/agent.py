"""Play the script as an agent would: print usage, say something, edit a file."""

import json
import sys
import time
from pathlib import Path

from flipwatch.demo.script import END, LOCK_FREE, STEPS, WITH_LOCK, Scene

FLOOR_TOKENS = 19_500
SECONDS_PER_STEP = 0.6
PLACE = Path("../place")
"""Where a successor finds how far the script has got."""


def main(prompt: str) -> None:
    context, cached = FLOOR_TOKENS + len(prompt) // 4, 0
    done = len(PLACE.read_bytes()) if PLACE.exists() else 0
    for step in STEPS[done:]:
        time.sleep(SECONDS_PER_STEP / 2)
        output = 240 + 9 * len(step.says + step.adds)
        usage = {
            "input_tokens": 4,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": context - cached - 4,
            "output_tokens": output,
        }
        print(json.dumps({"model": "claude-sonnet-4-6", "usage": usage}), step.says, sep="\n")
        if step.path:
            edit(step)
        with PLACE.open("ab") as place:
            place.write(b".")
        context, cached = context + output + step.tokens_read, context
        time.sleep(SECONDS_PER_STEP / 2)


def edit(step: Scene) -> None:
    path = Path(step.path)
    text = path.read_text().replace(END, step.adds + END)
    if step.flips:
        text = text.replace(WITH_LOCK, LOCK_FREE) if WITH_LOCK in text else text.replace(LOCK_FREE, WITH_LOCK)
    path.write_text(text)


if __name__ == "__main__":
    main(sys.argv[1])
