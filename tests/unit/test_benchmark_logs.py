import json
from pathlib import Path

import pytest

from benchmarks.logs.generate import FORMATS, generate


def contents(truth):
    return [Path(log).read_bytes() for log in truth.logs]


def rows(truth):
    return [json.loads(line) for content in contents(truth) for line in content.splitlines()]


@pytest.mark.parametrize("agent", FORMATS)
def test_the_seed_alone_decides_the_bytes(agent, tmp_path):
    first, again, other = (generate(agent, tmp_path / str(n), 0.1, seed) for n, seed in enumerate((1, 1, 2)))

    assert contents(first) == contents(again) != contents(other)


@pytest.mark.parametrize("agent", FORMATS)
def test_the_sessions_together_have_the_size_asked_for(agent, tmp_path):
    truth = generate(agent, tmp_path, 2, sessions=3)

    assert len(list(tmp_path.rglob("*.jsonl"))) == 3
    assert sum(map(len, contents(truth))) == truth.bytes
    assert 2e6 <= truth.bytes < 3.2e6  # the last row can be an image of 1 MB


def test_claudes_truth_counts_each_message_once(tmp_path):
    truth = generate("claude", tmp_path, 1)

    usages = {
        row["message"]["id"]: row["message"]["usage"] for row in rows(truth) if row["type"] == "assistant"
    }
    fields = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    assert truth.calls == len(usages)
    assert list(truth.tokens.values()) == [sum(usage[name] for usage in usages.values()) for name in fields]


def test_codexs_truth_is_its_last_running_total(tmp_path):
    truth = generate("codex", tmp_path, 1)

    records = [row["payload"] for row in rows(truth) if row["type"] == "token_usage_record"]
    total = records[-1]["thread_token_usage"]
    assert truth.calls == len(records)
    assert sum(truth.tokens.values()) == total["total_tokens"]
    assert truth.tokens["cache_read"] == total["cached_input_tokens"]
