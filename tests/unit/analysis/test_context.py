from support.scripted_run import ScriptedRun


def test_growth_leaves_out_resets_and_falls():
    context = ScriptedRun().calls(3).compact().call(30_000).call(29_000).call(34_000).fold().context
    assert (context.floor, context.peak, context.last) == (20_000, 34_000, 34_000)
    assert context.growth_per_call == 3_000


def test_a_compaction_shows_the_floor_of_a_resumed_session():
    assert ScriptedRun(floor=200_000).calls(3).compact().call(21_000).fold().context.floor == 21_000


def test_only_the_call_between_our_prompt_and_a_rotation_is_a_summary():
    context = ScriptedRun().calls(3).rotate().calls(2).fold().context
    assert (context.summaries, context.restarts) == ({3}, [4])


def test_work_that_follows_our_prompt_is_not_a_summary():
    from_a_handoff = ScriptedRun().calls(2).rotate().call()
    assert from_a_handoff.rotate().fold().context.summaries == {2, 5}
    assert (
        ScriptedRun().calls(2).prompt("[flipwatch] Keep one design.").calls(2).fold().context.summaries
        == set()
    )
