"""What the supervisor decides, with no process and a clock that the test sets."""

import pytest

from flipwatch.analysis.alerts import Alert
from flipwatch.model import commands
from flipwatch.model.commands import Reply
from flipwatch.model.events import (
    ControlsSet,
    Event,
    LimitsSet,
    ModelCall,
    PhaseChanged,
    RunEnded,
    Tick,
    Trouble,
)
from flipwatch.model.limits import BACKSTOP_TOKENS, Limits
from flipwatch.model.usage import Usage
from flipwatch.supervisor.decisions import (
    End,
    Exited,
    Interrupted,
    Situation,
    StartRotation,
    admits,
    decide,
    next_tick,
)
from support.scripted_run import START, ScriptedRun

NOW = START + 1000
FINISHED = RunEnded(0, "finished", "The agent finished.", 0)


def run_under(**limits):
    return ScriptedRun().add(LimitsSet, Limits(**limits))


def paused(run):
    return run.add(PhaseChanged, "paused")


def orders(run, cause, **situation):
    return decide(run.fold(), Situation(NOW, **situation), cause)


def stop(outcome, reason):
    return [PhaseChanged(NOW, "stopping", reason), End(RunEnded(0, outcome, reason), stop_agent=True)]


@pytest.mark.parametrize(
    ("alert", "expected"),
    [
        (Alert("tokens", "Spent.", action="kill"), stop("limit", "Spent.")),
        (Alert("edits", "Too many.", action="kill"), stop("oscillation", "Too many.")),
        (Alert("time", "Late.", action="pause"), ["hold", PhaseChanged(NOW, "paused", "Late.")]),
        (Alert("oscillation", "Flips.", action="rotate"), [StartRotation("Flips.", "at leisure")]),
        (Alert("tokens", "Spent."), []),
    ],
)
def test_an_alert_gets_its_action(alert, expected):
    assert orders(run_under(), alert) == expected


def test_a_paused_agent_is_not_frozen_again():
    assert orders(paused(run_under()), commands.Pause())[0] == PhaseChanged(
        NOW, "paused", "Paused by the user."
    )


@pytest.mark.parametrize(
    ("limits", "resumes"),
    [
        (Limits(max_edits_per_file=2, max_time=3600, on_budget="pause"), False),
        (Limits(max_edits_per_file=3, on_budget="pause"), True),
        (Limits(max_edits_per_file=3, budget_tokens=100, on_budget="pause"), False),
        (Limits(), True),
    ],
)
def test_a_run_paused_at_a_limit_resumes_only_if_the_new_limits_leave_room(limits, resumes):
    run = paused(run_under(max_edits_per_file=2, on_budget="pause").flips("a.py", 3))

    change, *rest = orders(run, commands.SetLimits(limits))

    assert change == LimitsSet(NOW, limits)
    assert ("thaw" in rest, rest[-1].ok) == (resumes, resumes)


def test_new_limits_never_undo_the_users_own_pause():
    run = paused(run_under(budget_tokens=100, on_budget="warn").calls(1))

    assert "thaw" not in orders(run, commands.SetLimits(Limits()))


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ({}, ["thaw", PhaseChanged(NOW, "running")]),
        ({"rotation": "between sessions"}, ["thaw", PhaseChanged(NOW, "rotating")]),
        (
            {"is_shell_job": True},
            [PhaseChanged(NOW, "paused", "Run `fg` in the agent's terminal to resume it.")],
        ),
    ],
)
def test_resuming(situation, expected):
    assert orders(paused(run_under()), commands.Resume(), **situation)[:-1] == expected


def test_an_agent_that_another_thaws_runs_on_unless_it_is_at_a_limit():
    at_limit = paused(run_under(budget_tokens=100, on_budget="pause").calls(1))

    assert orders(paused(run_under()), "thawed by another") == ["thaw after fg", PhaseChanged(NOW, "running")]
    assert orders(at_limit, "thawed by another", is_shell_job=True) == ["freeze"]
    assert orders(at_limit, "thawed by another")[-1].ending.outcome == "limit"


def test_an_agent_that_finishes_has_still_broken_its_limit():
    flagged = Alert("oscillation", "Flips.", action="pause")

    assert orders(run_under(budget_tokens=10**6).calls(1), Exited(FINISHED)) == [End(FINISHED, False)]
    assert orders(run_under(budget_tokens=100).calls(1), Exited(FINISHED))[-1].ending.outcome == "limit"
    assert orders(run_under(), Exited(FINISHED, (flagged,))) == stop("oscillation", "Flips.")


def test_a_signal_stops_a_launched_agent_and_leaves_an_attached_one():
    signal = Interrupted("Stopped by SIGTERM.")

    assert orders(run_under(), signal) == stop("killed", "Stopped by SIGTERM.")
    thaw, end = orders(paused(run_under()), signal, is_attached=True)
    assert (thaw, end.stop_agent, end.ending.outcome) == ("thaw", False, "unknown")


@pytest.mark.parametrize(
    "command", [commands.Kill(), commands.Pause(), commands.Resume(), commands.Keep("a", 1)]
)
def test_an_unavailable_control_is_refused_with_its_reason(command):
    run = run_under().add(ControlsSet, dict.fromkeys(("kill", "pause", "keep"), "Not ours."))

    assert orders(run, command) == [Reply(False, "Not ours.")]


def test_a_pause_that_needs_fg_is_announced_first():
    run = run_under().add(ControlsSet, {}, "It will need fg.")

    assert orders(run, commands.Pause()) == [Reply(False, "It will need fg.")]
    assert "hold" in orders(run, commands.Pause(caution_seen=True))


def test_a_rotation_that_is_asked_for_waits_only_for_a_working_agent():
    assert orders(run_under(), commands.Rotate())[1].safe_point == "soon"
    assert orders(paused(run_under()), commands.Rotate("Mine."))[1] == StartRotation(
        "Rotated by the user.", "none", "Mine."
    )
    assert not orders(run_under(), commands.Rotate(), rotation="between sessions")[0].ok
    assert not orders(run_under(budget_tokens=100).calls(1), commands.Rotate())[0].ok
    assert orders(run_under(), commands.Rotate(), is_attached=True) == [commands.Rotate()]


def test_the_context_starts_one_rotation_and_a_refusal_is_told_once():
    run = run_under(rotate_at=50_000).calls(15)
    assert orders(run, "context grew") == []

    run.call()
    assert orders(run, "context grew") == [StartRotation("The context reached 50K.", "at leisure")]
    assert orders(run, "context grew", rotation="awaiting a safe point") == []
    (refusal,) = orders(run, "context grew", is_attached=True)
    assert orders(run.add(Trouble, refusal.message), "context grew", is_attached=True) == []


@pytest.mark.parametrize(
    ("tokens", "is_own", "expected"),
    [
        (None, False, BACKSTOP_TOKENS),
        (10**9, False, BACKSTOP_TOKENS),
        (10**9, True, 10**9),
        (500, False, 500),
    ],
)
def test_the_backstop_stands_in_for_an_unknown_price(tokens, is_own, expected):
    run = run_under(budget_usd=5, budget_tokens=tokens).spend(Usage(10), model="home-made")
    state = run.fold()

    decided = orders(run, state.alerts[-1], has_own_token_budget=is_own)

    assert (
        state.apply_all(each for each in decided if isinstance(each, Event)).limits.budget_tokens == expected
    )


@pytest.mark.parametrize("seconds", [5, 7.3, 86_400])
def test_time_alone_brings_a_warning_and_then_the_limit(seconds):
    state = ScriptedRun().add(LimitsSet, Limits(max_time=seconds), from_now=True).fold()
    moments = []

    while moment := next_tick(state):
        moments.append(moment - state.budget.since)
        state.apply(Tick(moment))

    assert moments == pytest.approx([0.8 * seconds, seconds], abs=0.01)
    assert [alert.kind for alert in state.alerts] == ["budget-warning", "time"]


def test_a_call_waits_for_an_alert_that_is_coming_or_is_unanswered():
    state = run_under(budget_tokens=1000, on_budget="kill").fold()
    small, large = (ModelCall(NOW, "a", "s", "model", Usage(input=size)) for size in (999, 1000))

    assert admits(state, [Alert("oscillation", "Flips.")], [small])
    assert not admits(state, [Alert("oscillation", "Flips.", action="pause")], [])
    assert not admits(state, [], [large])
    assert admits(run_under(budget_tokens=1000, on_budget="warn").fold(), [], [large])
    assert not state.spend.calls


@pytest.mark.parametrize(("kind", "patience"), [("tokens", 300), ("time", 60)])
def test_a_gated_stop_gives_the_replies_in_flight_their_time(kind, patience):
    *_, brake, end = orders(run_under(max_time=600), Alert(kind, "Over.", action="kill"), is_gated=True)

    assert (brake, end) == ("hold", End(RunEnded(0, "limit", "Over."), True, patience))


def test_a_kill_while_the_run_is_stopping_keeps_its_outcome():
    ending = RunEnded(0, "limit", "Spent.")

    assert End(ending, True) in orders(run_under(), commands.Kill(), ending=ending)
    assert orders(run_under(), commands.Resume(), ending=ending) == [Reply(False, "The run is stopping.")]
