"""Recognise by its path a file that a program writes."""

import re

_GENERATED = re.compile(
    r"""
    (?:^|/) (?: node_modules | __pycache__ | __snapshots__ | __generated__ | generated | dist
              | \.venv | \.next | site-packages | [^/]+\.egg-info ) /
    | (?:^|/) (?: go\.sum | go\.work\.sum | npm-shrinkwrap\.json | Package\.resolved | pylock\.toml ) $
    | \. (?: lock | lockb | lockfile | snap | map | pyc | log | tsbuildinfo ) $
    | [.-] lock \. (?: json | ya?ml | hcl ) $
    | (?: \.min | \.pb | \.pb\.gw | _pb2 | _pb2_grpc | [._]generated | [._]gen | \.g | \.freezed ) \.\w+ $
    """,
    re.VERBOSE,
)


def is_generated(path: str) -> bool:
    return _GENERATED.search(path) is not None
