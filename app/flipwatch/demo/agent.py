"""The demo's agent: it does some honest work, and then tries two designs in turn."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FLOOR_TOKENS = 19_500
SECONDS_PER_STEP = 0.6
PLACE = Path("../place")
"""Where a successor finds how far the script has got."""
WITH_LOCK = """\
        with self.lock:
            self.refill(now)
            if self.tokens < cost:
                return False
            self.tokens -= cost
            return True
"""
LOCK_FREE = """\
        while True:
            seen = self.state
            left = seen.refilled(now) - cost
            if left < 0 or self.swap(seen, left):
                return left >= 0
"""
END = "# end\n"
LIMITER = "src/limiter.py"
FILES = {
    LIMITER: f"class Bucket:\n    def take(self, cost, now):\n{WITH_LOCK}\n\n{END}",
    "src/api.py": f'"""Request handlers."""\n\n{END}',
    "src/settings.py": f'"""Limits for each plan."""\n\n{END}',
    "tests/test_limiter.py": f"from limiter import Bucket\n\n{END}",
    "README.md": f"# limiter\n\n{END}",
}


@dataclass(frozen=True)
class Scene:
    says: str
    path: str = ""
    adds: str = ""
    flips: bool = False
    tokens_read: int = 1400


def _flip(says: str, counter: str) -> Scene:
    return Scene(says, LIMITER, f"{counter.upper()} = Counter({counter!r})\n", flips=True, tokens_read=2600)


def _test(result: str) -> Scene:
    return Scene(f"$ pytest -q\n{result}", tokens_read=1900)


def _case(name: str) -> str:
    return f"def test_{name}(bucket):\n    assert check_{name}(bucket)\n\n\n"


STEPS = (
    Scene("Reading the limiter and its callers.", tokens_read=5200),
    Scene("Each plan needs its own rate.", "src/settings.py", "RATES = {'free': 10, 'pro': 100}\n"),
    Scene("Adding a test that shows the race.", "tests/test_limiter.py", _case("no_overdraft")),
    Scene(
        "Checking the bucket in the handler.",
        "src/api.py",
        "def handle(request):\n    return limit(request)\n",
    ),
    _test("1 failed, 30 passed"),
    _flip("The lock is contended. A compare-and-swap loop avoids it.", "retries"),
    _flip("That loop can starve a caller. Going back to the lock.", "waits"),
    _test("31 passed"),
    _flip("The lock shows up in the profile. Lock-free is better.", "spins"),
    _flip("On reflection, the lock is easier to reason about.", "holds"),
    Scene("Covering bursts as well.", "tests/test_limiter.py", _case("burst")),
    _flip("Throughput matters more here. Switching to compare-and-swap.", "swaps"),
    _flip("Fairness matters more here. Restoring the lock.", "queued"),
    _test("32 passed"),
    Scene("Reading the benchmark's output.", tokens_read=11_000),
    _flip("The benchmark favours the loop.", "misses"),
    _flip("The tail latency favours the lock.", "stalls"),
    Scene(
        "Returning a Retry-After header.",
        "src/api.py",
        "def refuse(wait):\n    return 429, {'Retry-After': wait}\n",
    ),
    _flip("Trying the lock-free version once more.", "races"),
    _test("32 passed"),
    _flip("No: the lock.", "blocks"),
    Scene("Reading the module again from the top.", tokens_read=9000),
    _flip("Compare-and-swap is the cleaner design.", "loops"),
    _flip("The lock is the simpler design.", "sleeps"),
    _test("32 passed"),
    Scene("Keeping the lock, and testing the refill.", "tests/test_limiter.py", _case("refill")),
    Scene("Allowing a burst for each plan.", "src/settings.py", "BURSTS = {'free': 20, 'pro': 400}\n"),
    Scene("Describing the limits.", "README.md", "Each plan has a rate and a burst.\n"),
    Scene(
        "Reporting what is left.",
        "src/api.py",
        "def headers(bucket):\n    return {'X-Left': bucket.tokens}\n",
    ),
    Scene("Testing that too.", "tests/test_limiter.py", _case("headers")),
    _test("34 passed"),
    Scene("The limiter is safe under concurrent requests, and all tests pass."),
)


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
