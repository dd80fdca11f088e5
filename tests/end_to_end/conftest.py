from contextlib import ExitStack

import pytest

from rig.sandbox import Rig

pytest.register_assert_rewrite("end_to_end.harness")


@pytest.fixture
def rig_for(agent, tmp_path_factory):
    """Builds rigs for the test's agent, and afterwards ends whatever still runs in them."""
    with ExitStack() as rigs:

        def build(scenario, **options):
            rig = Rig(agent, scenario, tmp_path_factory.mktemp(f"{agent}-{scenario}"), **options)
            rigs.callback(rig.close)
            return rig

        yield build
