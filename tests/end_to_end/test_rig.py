"""The rig alone, without flipwatch: when these fail, an agent has changed."""

from end_to_end.harness import assert_nothing_runs, for_agents, output_of, start, wait_until
from rig.project import FILES
from rig.scenarios import SLOW_COMMAND


@for_agents()
def test_the_agent_makes_every_flip_of_the_pendulum(rig_for):
    rig = rig_for("pendulum")

    output_of(rig, *rig.command)

    actions = [action for call in rig.recorded_calls() for action in call.actions]
    by_shell = 3 if rig.agent.has_shell else 0
    assert rig.project.edits() == {"src/cache.py": 14}
    assert (actions.count("edit"), actions.count("shell")) == (14 - by_shell, by_shell)
    assert {name for name in rig.project.files() if not name.startswith(".aider")} == set(FILES)


@for_agents(without=["aider"])
def test_the_rig_sees_the_processes_that_the_agents_tools_start(rig_for):
    rig = rig_for("endless")
    process = start(rig, *rig.command)
    wait_until(lambda: rig.is_running(SLOW_COMMAND), while_running=process)

    rig.close()

    assert process.wait() < 0
    assert_nothing_runs(rig)
