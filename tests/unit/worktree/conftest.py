import pytest

from flipwatch.model.events import Trouble
from support.tree import Watched


@pytest.fixture
def project(tmp_path):
    project = Watched(tmp_path / "project", tmp_path / "store")
    yield project
    if project.tree:
        project.tree.close()
    assert not [e for e in project.events if isinstance(e, Trouble) and "may be missing" in e.message]
