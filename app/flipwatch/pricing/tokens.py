"""Count tokens with tiktoken, from the bundled vocabulary and never from the network."""

from collections.abc import Callable
from functools import cache

_CHUNK_CHARACTERS = 8192  # tiktoken panics on very long runs of one character


def count_tokens(text: str) -> int:
    encode = _encoder()
    return sum(len(encode(text[i : i + _CHUNK_CHARACTERS])) for i in range(0, len(text), _CHUNK_CHARACTERS))


@cache
def _encoder() -> Callable[[str], list[int]]:
    import lzma
    from base64 import b64decode
    from importlib.resources import files

    import tiktoken

    vocabulary = lzma.decompress(files(__package__).joinpath("data/o200k_base.tiktoken.xz").read_bytes())
    ranks = {b64decode(token): int(rank) for token, rank in map(bytes.split, vocabulary.splitlines())}
    o200k = tiktoken.Encoding("o200k_base", pat_str=_O200K_PATTERN, mergeable_ranks=ranks, special_tokens={})
    return o200k.encode_ordinary


# Part of the encoding's definition. tiktoken offers it only together with a download.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
