import codecs
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flipwatch.agents.formats import recognise_file
from flipwatch.analysis.state import RunState
from flipwatch.logs import growing_file
from flipwatch.logs.growing_file import zstd
from flipwatch.logs.log import JsonLinesLog
from flipwatch.model.errors import UserError
from flipwatch.reports.json_report import report
from support.agent_trials import DATA, state_of

CLEAN = DATA / "claude-code/captures/interactive.jsonl"
LINES = CLEAN.read_bytes().splitlines(keepends=True)
SAMPLES = [
    "claude-code/captures/interactive.jsonl",
    "claude-code/stream-json/run.jsonl",
    "codex/compaction.jsonl",
    "codex/stdout.jsonl",
    "gemini-cli/compaction.jsonl",
    "gemini-cli/stdout.jsonl",
    "dsh/format-0.jsonl",
    "dsh/headless-subagent.jsonl",
    "dsh/sdk.jsonl",
    "dsh/acp.jsonl",
    "opencode/stdout.jsonl",
    "pi/interrupted.jsonl",
    "pi/interrupted-stdout.jsonl",
    "aider/analytics.jsonl",
]


def saved(folder, content):
    path = folder / "saved"
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: codecs.BOM_UTF8 + b"".join(lines),
        lambda lines: b"".join(lines).replace(b"\n", b"\r\n"),
        lambda lines: b"\n \n".join(lines),
        lambda lines: b"".join(lines).rstrip(),
        lambda lines: gzip.compress(b"".join(lines)),
        lambda lines: b"".join(map(gzip.compress, lines)),
        lambda lines: b"".join(map(zstd.compress, lines)),
        lambda lines: b'{"type":"new-in-2030","message":7}\n'.join(lines),
    ],
    ids=[
        "bom",
        "crlf",
        "blank-lines",
        "no-last-newline",
        "gzip",
        "gzip-members",
        "zstd-frames",
        "unknown-rows",
    ],
)
def test_a_log_as_people_save_it_reads_as_the_clean_one(tmp_path, save):
    assert report(state_of(saved(tmp_path, save(LINES)))) == report(state_of(CLEAN))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda lines: [b"npm warn: something\n", *lines],
        lambda lines: [*lines[:5], b"\0\0\0", *lines[5:]],
        lambda lines: [*lines[:5], lines[5].rstrip(), *lines[6:]],
        lambda lines: [*lines[:5], lines[5][:200], *lines[5:]],
        lambda lines: [*lines[:5], b'{"a":' * 100_000 + b"\n", *lines[5:]],
        lambda lines: [*lines, lines[5][:200]],
    ],
    ids=["other-text", "nul-run", "two-on-a-line", "cut-then-whole", "deep-nesting", "cut-tail"],
)
def test_damage_is_counted_and_every_whole_record_is_recovered(tmp_path, spoil):
    state = state_of(saved(tmp_path, b"".join(spoil(LINES))))

    assert (state.damaged_lines, state.spend.usage) == (1, state_of(CLEAN).spend.usage)


def test_frames_after_a_corrupt_one_are_read(tmp_path):
    frames = [zstd.compress(line) for line in LINES]

    state = state_of(saved(tmp_path, b"".join([*frames[:3], frames[0][:4] + b"\xff" * 20, *frames[3:]])))

    assert (state.damaged_lines, state.spend.usage) == (1, state_of(CLEAN).spend.usage)


def test_a_log_that_shrinks_or_is_replaced_counts_nothing_twice(tmp_path):
    path = saved(tmp_path, b"".join(LINES[:12]))
    log, state = recognise_file(path).open(), RunState()

    for content in (LINES[:12], LINES[:4], [b"\n", *LINES]):
        path.unlink()
        state.apply_all(log.read())
        path.write_bytes(b"".join(content))
        state.apply_all(log.read())

    assert report(state) == report(state_of(CLEAN))


@pytest.mark.parametrize("sample", SAMPLES)
@settings(max_examples=12)
@given(random=st.randoms(use_true_random=True), compressed=st.booleans())
def test_spoilt_bytes_give_the_same_events_however_they_arrive(tmp_path_factory, sample, random, compressed):
    session = recognise_file(DATA / sample)
    first, _, rest = session.path.read_bytes().partition(b"\n")
    data = bytearray(rest)
    for _ in range(6):
        start, source = random.randrange(len(data)), random.randrange(len(data))
        data[start : start + random.randrange(60)] = random.choice(
            [b"", data[source : source + 90], random.randbytes(2)]
        )
    lines = (first + b"\n" + data).splitlines(keepends=True)
    content = b"".join(map(zstd.compress, lines) if compressed else lines)
    path = saved(tmp_path_factory.mktemp("log"), b"")

    def follow():
        is_log = session.kind == "log"
        return JsonLinesLog(
            path, lambda: session.format.log_decoder(path) if is_log else session.format.stream_decoder()
        )

    growing, piecemeal, written = follow(), [], 0
    with path.open("ab", buffering=0) as file:
        while written < len(content):
            written += file.write(content[written : written + random.choice([1, 3, 200, 5000])])
            piecemeal += growing.read()
    piecemeal += growing.read(final=True)

    assert piecemeal == list(follow().read(final=True))
    assert json.dumps(report(RunState().apply_all(piecemeal)), allow_nan=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG\0\0", "no UTF-8 JSON lines"),
        (b'{"name": "x"}\n', "not those of any known"),
    ],
)
def test_a_file_that_is_no_log_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        recognise_file(saved(tmp_path, content)).open()


def test_a_line_past_the_limit_is_refused_afterwards_and_skipped_in_a_live_run(tmp_path):
    path = saved(
        tmp_path, b"".join([*LINES[:5], b"x" * (growing_file.MAX_LINE_BYTES + 1), b"\n", *LINES[5:]])
    )

    live = RunState().apply_all(recognise_file(path).open().read())

    assert (live.damaged_lines, live.spend.usage) == (1, state_of(CLEAN).spend.usage)
    with pytest.raises(UserError, match="longer than 64 MiB"):
        state_of(path)


def test_a_log_that_expands_without_end_is_refused(tmp_path):
    megabyte = zstd.compress(b'{"pad":"' + b" " * (1 << 20) + b'"}\n')
    path = saved(
        tmp_path, zstd.compress(b"".join(LINES)) + megabyte * (growing_file.EXPANSION_ALLOWANCE >> 19)
    )

    with pytest.raises(UserError, match="expands to over 200 times"):
        state_of(path)
