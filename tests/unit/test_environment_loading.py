"""Finding the environment that a config names."""

import pytest
from helpers import write_project
from toys import GUESSING

from handicate.config import load_config
from handicate.resource_inputs import environment_inputs


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"name": "incident"}, "expected incidents, module:Class or file.py:Class"),
        ({"name": "absent.module:World"}, "cannot load absent.module:World"),
        ({"name": "absent.py:World"}, "cannot load"),
        ({"name": "collections:Counter"}, "lacks instructions, tools"),
        ({"name": GUESSING.name, "tiers": ["easy"]}, "cannot be made with tiers"),
        ({"name": "incidents", "tiers": ["easy"]}, "easy"),
    ],
)
def test_a_wrong_environment_is_named(tmp_path, cli, environment, message):
    result = cli("check", write_project(tmp_path, {"corpus.source": None, "environment": environment}))
    assert result.code == 2 and message in result.err


def test_an_edited_environment_or_scenario_file_outdates_saved_scores(tmp_path):
    (tmp_path / "scenarios").mkdir()
    settings = {"environment.name": "world.py:World", "environment.scenarios": "scenarios"}
    config = load_config(write_project(tmp_path, settings))

    def stamp():
        return environment_inputs(config).digest(config)

    digests = set()
    for name, text in (("world.py", "a"), ("world.py", "b"), ("scenarios/one.yaml", "a"), ("scenarios/one.yaml", "b")):
        (tmp_path / name).write_text(text)
        digests.add(stamp())
    assert len(digests) == 4 and stamp() in digests
