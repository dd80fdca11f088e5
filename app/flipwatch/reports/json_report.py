"""The report for scripts. docs/reports.md gives the schema; what cannot be known is null."""

import json
from typing import Any

from msgspec.structs import asdict

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.composition import composition
from flipwatch.analysis.cost.sessions import SessionCost, rotation_gain, sessions
from flipwatch.analysis.cost.what_if import first_stop, saved_by, verdict
from flipwatch.analysis.edits.files import FileHistory
from flipwatch.analysis.findings import Finding, findings
from flipwatch.analysis.spend import Share
from flipwatch.analysis.state import RunState
from flipwatch.model.units import utc_time
from flipwatch.model.usage import Usage

SCHEMA = 1
Json = dict[str, Any]


def dumps(document: Json) -> str:
    """ASCII only, so that no character of a log can reach a terminal as a control."""
    return json.dumps(document, indent=2) + "\n"


def whole(number: float | None) -> int | None:
    return None if number is None else round(number)


def utc(at: float) -> str | None:
    return utc_time(at).isoformat(timespec="milliseconds") if at else None


def report(state: RunState, *, with_content: bool = False) -> Json:
    spend, context, diff = state.spend, state.context, state.net_diff
    models, subagents = spend.shares(lambda call: call.model), spend.shares(lambda call: call.subagent)
    document: Json = {
        "schema": SCHEMA,
        "run": state.run.id if state.run else None,
        "agent": state.agent or None,
        "outcome": state.outcome,
        "reason": (state.end.reason or None) if state.end else None,
        "exit_status": state.end.exit_status if state.end else None,
        "started_at": utc(state.started_at),
        "elapsed_s": None if state.elapsed is None else round(state.elapsed, 3),
        "calls": spend.call_count if spend.measured else None,
        "tokens": _tokens(state, spend.usage) | {"accuracy": spend.accuracy if spend.measured else None},
        "cost_usd": _dollars(spend.dollars),
        "known_cost_usd": _dollars(spend.known_dollars or spend.dollars),
        "unpriced_models": [name or None for name in sorted(spend.unpriced)],
        "models": [{"model": name or None} | _share(state, share) for name, share in models.items()],
        "subagents": [{"id": name} | _share(state, share) for name, share in subagents.items() if name],
        "context": {
            "floor": context.floor,
            "last": context.last,
            "peak": context.peak,
            "growth_per_call": whole(context.growth_per_call),
            "window": state.window,
            "composition": [asdict(part) for part in composition(state)] or None,
        },
        "files": [_file(file) for file in state.files.edited()],
        "net_diff": {"files": diff.files, "added": diff.added, "removed": diff.removed} if diff else None,
        "sessions": [_session(session) for session in sessions(state)],
        "compactions": len(state.compactions),
        "rotations": len(state.rotations),
        "rotation_gain": _rotation_gain(state),
        "limits": asdict(state.limits) if state.run or state.what_if else None,
        "what_if": _what_if(state),
        "alerts": [_alert(state, alert) for alert in state.alerts],
        "findings": [_finding(finding, with_content) for finding in findings(state)],
        "brake": state.brake,
        "damaged_lines": state.damaged_lines,
    }
    if with_content:
        document["command"] = list(state.run.command) or None if state.run else None
        document["task"] = state.run.task or None if state.run else None
        document["prompts"] = [prompt.text for prompt in state.activity.prompts if prompt.text]
    return document


def _dollars(dollars: float | None) -> float | None:
    return None if dollars is None else round(dollars, 6)


def _tokens(state: RunState, usage: Usage) -> Json:
    spend = state.spend
    prompts = {"input": usage.input, "cache_read": usage.cache_read, "cache_write": usage.cache_write}
    rest = {"output": usage.output, "equivalent": round(usage.equivalent(state.limits.cache_weight))}
    if not spend.measured:
        return dict.fromkeys(prompts | rest)
    # An estimate from visible output says nothing of the prompts.
    prompts_are_known = spend.usage.context or spend.accuracy != "estimated"
    return (prompts if prompts_are_known else dict.fromkeys(prompts)) | rest


def _share(state: RunState, share: Share) -> Json:
    calls = share.calls if share.calls and state.spend.call_count is not None else None
    return {"calls": calls, "tokens": _tokens(state, share.usage), "cost_usd": _dollars(share.dollars)}


def _file(file: FileHistory) -> Json:
    return {
        "path": file.path,
        "edits": file.edits,
        "added": file.added,
        "removed": file.removed,
        "state": file.worst,
        "flagged_at_edit": file.flagged_at_edit,
    }


def _rotation_gain(state: RunState) -> Json | None:
    if not (gain := rotation_gain(state)):
        return None
    prices = [asdict(one) | {"tokens_before_edit": whole(one.tokens_before_edit)} for one in gain.forgetting]
    unrotated, saved = round(gain.unrotated), round(gain.saving)
    return {"unrotated_equivalent": unrotated, "saved_equivalent": saved, "forgetting": prices}


def _what_if(state: RunState) -> Json | None:
    if not (text := verdict(state)):
        return None
    stop = first_stop(state)
    tokens, dollars = saved_by(state, stop) if stop else (None, None)
    return {
        "verdict": text,
        "outcome": stop.outcome if stop else None,
        "stopped_at": utc(stop.at) if stop else None,
        "saved_equivalent": whole(tokens),
        "saved_usd": _dollars(dollars),
    }


def _session(session: SessionCost) -> Json:
    return {
        "id": session.id,
        "calls": session.calls,
        "equivalent": whole(session.equivalent),
        "cost_usd": _dollars(session.dollars),
        "mean_context": whole(session.mean_context),
        "peak_context": session.peak_context,
        "equivalent_per_call": whole(session.cost_per_call),
    }


def _alert(state: RunState, alert: Alert) -> Json:
    return {
        "kind": alert.kind,
        "message": alert.message,
        "path": alert.path or None,
        "action": alert.action,
        "at": utc(alert.at),
        "spent": round(alert.spent) if state.spend.measured else None,
    }


def _finding(finding: Finding, with_content: bool) -> Json:
    fields = {"kind": finding.kind, "text": finding.text, "path": finding.path or None, "at": utc(finding.at)}
    return fields | ({"command": finding.command or None} if with_content else {})
