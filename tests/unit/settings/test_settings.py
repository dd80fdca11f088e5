from math import inf

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.pricing.prices import ModelSettings
from flipwatch.settings.files import settings_for
from flipwatch.settings.resolve import Mode, resolve
from flipwatch.settings.schema import OPTIONS, Settings

NOTHING = Settings()
SCREEN, HEADLESS = Mode("run", has_terminal=True), Mode("run")
BACKSTOP = 5_000_000
CAPS = ("budget_tokens", "budget_usd", "max_time", "max_edits_per_file")
SEVERITY = ["warn", "rotate", "pause", "kill"]

AMOUNTS = st.sampled_from([1, 1000, BACKSTOP, 10**9, inf])
LIMIT_VALUES = {
    **dict.fromkeys(CAPS, AMOUNTS),
    "cache_weight": st.sampled_from([0, 0.1, 1]),
    "on_budget": st.sampled_from(["warn", "pause", "kill"]),
    "on_oscillation": st.sampled_from(SEVERITY),
    "rotate_at": AMOUNTS | st.just("auto"),
    "max_rotations": st.sampled_from([0, 50, 1000]),
}
PRICES = st.just({"claude-opus-4-6": ModelSettings(input=0, output=0)})


def layers(**others):
    values = LIMIT_VALUES | others
    names = st.sets(st.sampled_from(sorted(values)), max_size=4)
    return names.flatmap(lambda chosen: st.builds(Settings, **{name: values[name] for name in chosen}))


def test_the_property_below_covers_every_option_that_a_project_may_set():
    assert LIMIT_VALUES.keys() == {name for name, option in OPTIONS.items() if option.group == "limit"}


@settings(max_examples=600)
@given(
    flags=layers(interactive=st.just(True)),
    user=layers(headless=st.just(True)),
    project=layers(models=PRICES),
    mode=st.builds(Mode, st.sampled_from(["run", "watch", "review"]), st.booleans()),
)
def test_no_project_file_loosens_any_limit_in_any_mode(flags, user, project, mode):
    alone, together = resolve(flags, user, NOTHING, mode), resolve(flags, user, project, mode)
    before, after = alone.limits, together.limits

    if not (alone.is_backstop and before.on_budget == "warn"):  # a warning stops nothing
        for cap in CAPS:
            assert (getattr(after, cap) or inf) <= (getattr(before, cap) or inf)
    for action in ("on_budget", "on_oscillation"):
        assert SEVERITY.index(getattr(after, action)) >= SEVERITY.index(getattr(before, action))
    assert after.cache_weight >= before.cache_weight
    assert after.max_rotations <= before.max_rotations
    assert before.rotate_at in (None, after.rotate_at) or after.rotate_at < before.rotate_at
    assert together.models == alone.models or not before.budget_usd


@pytest.mark.parametrize(
    ("flags", "user", "project", "mode", "limits"),
    [
        ({}, {}, {}, SCREEN, Limits(BACKSTOP, on_budget="pause")),
        ({"max_time": inf}, {}, {}, HEADLESS, Limits(BACKSTOP)),
        ({"max_time": inf}, {"max_time": 60}, {}, HEADLESS, Limits(BACKSTOP)),
        ({"max_time": 60}, {}, {}, HEADLESS, Limits(max_time=60)),
        ({"budget_tokens": inf}, {}, {"budget_tokens": 9}, HEADLESS, Limits()),
        ({}, {}, {"on_budget": "pause"}, HEADLESS, Limits(BACKSTOP)),
        ({}, {}, {"on_budget": "kill"}, SCREEN, Limits(BACKSTOP)),
        ({}, {}, {"budget_usd": 5}, HEADLESS, Limits(BACKSTOP, budget_usd=5)),
        ({}, {}, {"budget_tokens": 2_000_000}, HEADLESS, Limits(2_000_000)),
        ({}, {}, {"budget_tokens": 8_000_000}, HEADLESS, Limits(BACKSTOP)),
        ({"interactive": True}, {"headless": True}, {}, SCREEN, Limits(BACKSTOP, on_budget="warn")),
        ({"interactive": True}, {}, {"max_time": 60}, SCREEN, Limits(max_time=60)),
        ({}, {"budget_tokens": 9, "cache_weight": 1}, {}, Mode("watch"), Limits(cache_weight=1)),
        ({"max_time": 60}, {"budget_tokens": 9}, {}, Mode("watch"), Limits(9, max_time=60)),
    ],
)
def test_the_limits_that_hold(flags, user, project, mode, limits):
    assert resolve(Settings(**flags), Settings(**user), Settings(**project), mode).limits == limits


@pytest.mark.parametrize(
    ("flag", "in_file", "display"),
    [("interactive", "headless", "interactive"), ("headless", "interactive", "headless")],
)
def test_a_flag_beats_its_opposite_in_the_users_file(flag, in_file, display):
    assert resolve(Settings(**{flag: True}), Settings(**{in_file: True}), NOTHING, SCREEN).display == display


@pytest.fixture
def configure(home, tmp_path, monkeypatch):
    def configure(user="", project="", **flags):
        monkeypatch.setattr("platformdirs.user_config_dir", lambda _: home)
        (home / "flipwatch.toml").write_text(user)
        (tmp_path / "flipwatch.toml").write_text(project)
        return settings_for("run", Settings(**flags), tmp_path)

    return configure


def test_flags_beat_the_project_which_beats_the_user(configure):
    user = 'budget-tokens = "2M"\nmax-time = "2h"\ncache_weight = 0.2'
    found = configure(user, '\ufeffbudget-tokens = 1_000_000\r\nmax-time = "1h"', max_time=9000.0)

    assert (found.limits, found.warnings) == (Limits(1_000_000, 0.2, max_time=9000), ())


@pytest.mark.parametrize(
    "line", ['budget-tokens = "3M"', 'max-time = "none"', "[models.claude-opus-4-6]\ninput = 0\noutput = 0"]
)
def test_what_is_ignored_in_the_projects_file_is_named(configure, line):
    (warning,) = configure('budget-tokens = "2M"\nbudget-usd = 5', line).warnings

    assert f"Ignoring {line.strip('[')[:6]}" in warning


@pytest.mark.parametrize(
    ("project", "cause"),
    [
        ('on-event = "curl"', "may set on-event"),
        ('agent-cmd = "sh"', "may set agent-cmd"),
        ('report = "~/.bashrc"', "may set report"),
        ("budget = 5", "budget: unknown key"),
        ("is_backstop = true", "is_backstop: unknown key"),
        ('budget-tokens = "lots"', "not a size"),
        ("budget-tokens = 2M", "line 1"),
        ("[models.x]\ninptu = 1", "inptu"),
        ("[models.x]\ninput = -1", "input"),
        pytest.param("#" * (2 << 20), "over 1 MiB", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(configure, project, cause):
    with pytest.raises(UserError, match=cause):
        configure(project=project)
