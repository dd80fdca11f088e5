import json

import pytest

from flipwatch.agents.formats import recognise_file
from flipwatch.model.errors import UserError


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"trajectory": [{"action": "ls", "observation": "", "thought": ""}]}, "a SWE-agent trajectory"),
        ([{"id": 0, "source": "user", "action": "message", "args": {}}], "an OpenHands log"),
        ({"id": "ses_1", "projectID": "p"}, "OpenCode's JSON store from before 1.2"),
        ({"name": "a package"}, "JSON .* known agent"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, document, cause, indent):
    (path := tmp_path / "file.json").write_text(json.dumps(document, indent=indent))

    with pytest.raises(UserError, match=cause):
        recognise_file(path)
