import pytest

from support.screen import ScriptedFeed, Viewer, app_for, pendulum


@pytest.mark.parametrize(
    ("live", "size", "keys", "proof"),
    [
        pytest.param(True, (80, 24), (), "RUNNING", id="live-small"),
        pytest.param(True, (160, 48), ("t",), "RUNNING", id="live-large-light"),
        pytest.param(True, (80, 24), ("enter",), "Version 7", id="file"),
        pytest.param(True, (80, 24), ("?",), "Symbols", id="help"),
        pytest.param(False, (80, 24), ("N",), "REPLAY", id="replay"),
    ],
)
def test_screen(snap_compare, live, size, keys, proof):
    async def arrive(pilot):
        user = Viewer(pilot)
        await user.loaded()
        await user.press(*keys)
        await user.sees(proof)

    app = app_for(ScriptedFeed(pendulum().take(), live=live))
    assert snap_compare(app, terminal_size=size, run_before=arrive)
