"""Today's commands, JSON, API and stored documents have all that each release had."""

import pytest

from tests.compatibility import facts
from tests.compatibility.scenario import HERE, Scenario


def test_every_released_fact_still_holds(tmp_path, mlir, require):
    for program in ("ninja", "cmake", "g++", "git"):
        require(program)
    scenario = Scenario(tmp_path / "project", mlir)
    scenario.build_trees()
    scenario.use_the_rest()
    released = [fact for path in HERE.glob("releases/*/interface.txt") for fact in path.read_text().splitlines()]
    assert released
    assert "\n".join(facts.missing(released, scenario.facts)) == ""


@pytest.mark.parametrize(
    ("today", "lost"),
    [
        ({"rows": [{"name": "b", "line": 2.5, "note": "set", "new": 1}]}, []),
        ({"rows": [{"name": "b", "line": "2", "note": None}]}, [".rows[].line: number"]),
        ({"rows": [{"name": "b", "line": 2}]}, [".rows[].note: null"]),
    ],
)
def test_a_field_may_be_added_but_not_lost_or_retyped(today, lost):
    released = facts.shape({"rows": [{"name": "a", "line": 1, "note": None}]}, "")
    assert facts.missing(released, set(facts.shape(today, ""))) == lost
