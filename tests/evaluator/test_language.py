"""The evaluator against llvm-tblgen: each construct, each kind of error, and random programs."""

import re

import pytest

from odsbuild.evaluator.operator_parser import OPERATORS
from tests.evaluator.cases import INVALID, VALID
from tests.evaluator.oracle import disagreement, ours, theirs
from tests.evaluator.random_programs import expression_program
from tests.evaluator.test_llvm_23 import TWINS
from tests.helpers.wording import shared_phrases

# A stated difference: llvm-tblgen accepts these, and leaves the field unset or unevaluated.
_ILL_TYPED_COND = re.compile(r'this !cond gives|cannot be resolved: !cond\((?:\d+: [^:]*, )?[\["(]')
_KEYWORDS = "assert cast def defm defvar dump foreach let"


@pytest.fixture
def both(tmp_path, require):
    llvm_tblgen = require("llvm-tblgen")

    def evaluate(text):
        path = tmp_path / "case.td"
        path.write_text(text, encoding="utf-8")
        return theirs(llvm_tblgen, path), ours(path)

    return evaluate


@pytest.mark.parametrize("name", VALID)
def test_construct(both, name):
    expected, found = both(VALID[name])
    assert expected.records, expected.printed
    assert not disagreement(expected, found)


def test_every_operator_has_a_case():
    assert set(re.findall(r"![a-z]+", "".join([*VALID.values(), *(new for new, _ in TWINS.values())]))) == set(
        OPERATORS
    )


@pytest.mark.parametrize("heading", INVALID, ids=lambda heading: heading.partition(":")[0])
def test_invalid_input(both, heading):
    expected, found = both(INVALID[heading])
    assert expected.records is None and not expected.crashed
    assert not disagreement(expected, found)
    assert heading.partition(": ")[2] in found.printed
    assert not shared_phrases(found.printed, expected.printed, f"{INVALID[heading]} {_KEYWORDS}")


def test_notes_and_warnings_are_where_llvm_tblgen_has_them(both):
    def headlines(verdict):
        """A note is the text of a `dump`, so it is the same. A warning is in each tool's own words."""
        return re.findall(r"^\S+: (?:note: .*|warning)", verdict.printed, re.MULTILINE)

    expected, found = both(VALID["assert and dump"] + "class Idle<int unused>;\nmulticlass M<int spare> { def a; }\n")
    assert len(headlines(expected)) == 7
    assert headlines(found) == headlines(expected)
    assert re.findall("warning: (.*)", found.printed) == [
        "'Idle' never uses its argument 'unused'",
        "'M' never uses its argument 'spare'",
    ]


@pytest.mark.parametrize("batch", range(4))
def test_random_expressions(both, batch, exhaustive):
    count = 2000 if exhaustive else 100
    accepted = 0
    for seed in range(batch * count, (batch + 1) * count):
        program = expression_program(seed)
        expected, found = both(program)
        accepted += expected.records is not None
        if _ILL_TYPED_COND.search(found.printed) and expected.records:
            continue
        # llvm-tblgen goes on after some errors, so its first may come from a later stage than ours.
        assert not disagreement(expected._replace(line=None), found), f"seed {seed}:\n{program}"
    assert count / 2 < accepted < count
