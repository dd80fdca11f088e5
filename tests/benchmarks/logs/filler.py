"""Seeded text to fill the logs with."""

import base64
import random
import string
import uuid


class Filler:
    """Made-up prose, code and ids, with the escapes and non-ASCII real logs have."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        syllables = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
        self.words = ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(2000)]
        shapes = (
            "def {}({}: str, {}: int = 0) -> None:",
            '    {} = {}["{}"]',
            "    if {} is not None and {}.{}:",
            '        raise ValueError(f"{} {{{}!r}} {}")',
            "    return {}({}, {})",
            "    # {} {} {}",
        )
        self.pool = [rng.choice(shapes).format(*rng.choices(self.words, k=3)) for _ in range(4000)]
        self.pool += [f"    # {word} \u2192 \u2713 \\d+" for word in self.words[:20]]

    def size(self, median: int, cap: int) -> int:
        """A long-tailed size: most are near the median, a few are far larger."""
        return max(1, min(cap, round(median * self.rng.lognormvariate(0, 1.1))))

    def prose(self, median_words: int) -> str:
        words = self.rng.choices(self.words, k=self.size(median_words, 1500))
        return " ".join(words).capitalize() + "."

    def code(self, lines: int) -> list[str]:
        return self.rng.choices(self.pool, k=lines)

    def blob(self, chars: int) -> str:
        return base64.b64encode(self.rng.randbytes(chars * 3 // 4)).decode()

    def ident(self, prefix: str) -> str:
        return prefix + "".join(self.rng.choices(string.ascii_letters + string.digits, k=22))

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))
