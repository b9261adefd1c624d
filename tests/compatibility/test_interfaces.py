"""Today's commands, JSON and API have all that each release promised, less what is retired."""

import pytest

from tests.compatibility import facts
from tests.compatibility.scenario import HERE, Scenario


def test_every_released_fact_holds_or_is_retired(tmp_path, mlir, require):
    for program in ("ninja", "cmake", "g++", "git"):
        require(program)
    scenario = Scenario(tmp_path / "project", mlir)
    scenario.build_trees()
    scenario.use_the_rest()
    released = {fact for path in HERE.glob("releases/*/interface.txt") for fact in facts.listed(path.read_text())}
    assert released
    retired = facts.listed((HERE / "retired.txt").read_text())
    assert "\n".join(facts.complaints(released, retired, scenario.facts)) == ""


@pytest.mark.parametrize(
    ("retired", "complaints"),
    [
        ("# Why it went.\n\ncommand old  # Use the new one.\n", []),
        ("# command old\n", ["lost: command old"]),
        ("command old\ncommand kept\n", ["retired, but still there: command kept"]),
        ("command old\ncommand new\n", ["retired, but never released: command new"]),
        ("command odl\n", ["lost: command old", "retired, but never released: command odl"]),
    ],
)
def test_only_what_was_released_and_is_gone_can_be_retired(retired, complaints):
    released, today = {"command old", "command kept"}, {"command kept", "command new"}
    assert facts.complaints(released, facts.listed(retired), today) == complaints


def test_what_is_internal_may_go_unannounced():
    promised = ["json (cache stats) .cxx.seconds_saved: number", "ninja variable odsbuild_cxx"]
    internal = [
        "stored (cache 1 header) .sections: array",
        "json (cache stats) .kinds.header.files: number",
        "json (cache stats) .counters.cxx.skipped: number",
        "ninja rule odsbuild_scan",
    ]
    assert facts.complaints({*promised, *internal}, set(), set()) == [f"lost: {fact}" for fact in promised]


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
