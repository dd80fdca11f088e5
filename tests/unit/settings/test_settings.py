import pytest

from flipwatch.cli.launching import limits_for
from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.settings.config import configured, limits_from


@pytest.fixture
def configure(home, tmp_path, monkeypatch):
    def configure(user="", project="", **flags):
        monkeypatch.setattr("platformdirs.user_config_dir", lambda _: home)
        (home / "flipwatch.toml").write_text(user)
        (tmp_path / "flipwatch.toml").write_text(project)
        return configured(flags, tmp_path)

    return configure


def test_flags_beat_the_project_which_beats_the_user(configure):
    user = 'budget-tokens = "2M"\nmax-time = "2h"\ncache_weight = 0.2'

    values, warnings = configure(user, '\ufeffbudget-tokens = 1_000_000\r\nmax-time = "1h"', max_time=9000.0)

    assert (limits_from(values), warnings) == (Limits(1_000_000, 0.2, max_time=9000), [])


@pytest.mark.parametrize(
    "line",
    [
        'budget-tokens = "3M"',
        'budget-tokens = "none"',
        'max-time = "none"',
        "budget-usd = 50",
        "cache-weight = 0",
        'on-budget = "warn"',
        'on-oscillation = "warn"',
        "[models.claude-opus-4-6]\ninput = 0\noutput = 0",
    ],
)
def test_the_projects_file_never_loosens_a_limit(configure, line):
    user = 'budget-tokens = "2M"\nbudget-usd = 5\non-oscillation = "pause"'

    values, warnings = configure(user, line)

    assert values == configure(user)[0]
    assert "would loosen" in warnings[0]


def test_an_interactive_backstop_only_warns_and_never_softens_the_projects_limits(configure):
    assert limits_for(configure()[0], "interactive") == (Limits(5_000_000, on_budget="warn"), True)
    assert limits_for(configure(project='max-time = "1h"')[0], "interactive") == (
        Limits(max_time=3600),
        False,
    )


def test_only_a_token_budget_in_the_projects_file_stands_in_for_the_backstop(configure):
    assert configure(project="max-edits-per-file = 1_000_000")[0]["needs_backstop"]
    assert not configure(project='budget-tokens = "8M"')[0]["needs_backstop"]


@pytest.mark.parametrize(
    ("project", "cause"),
    [
        ('on-event = "curl"', "may set on-event"),
        ('agent-cmd = "sh"', "may set agent-cmd"),
        ('report = "~/.bashrc"', "may set report"),
        ("budget = 5", "budget: unknown key"),
        ('budget-tokens = "lots"', "not a size"),
        ("budget-tokens = 2M", "line 1"),
        ("[models.x]\ninptu = 1", "inptu"),
        ("[models.x]\ninput = -1", "input"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(configure, project, cause):
    with pytest.raises(UserError, match=cause):
        configure(project=project)
