"""The parameters of a sweep, of which an ordinary run takes a spread and `--exhaustive` takes all."""

import pytest


def spread(usual, others):
    """Each is one value, or a tuple with a value for each of the test's parameters."""
    rows = [other if isinstance(other, tuple) else (other,) for other in others]
    return [*usual, *(pytest.param(*row, marks=pytest.mark.exhaustive) for row in rows)]


def in_turns(cases, ways):
    """Each case in each way. An ordinary run has each case once, and gives the ways turns."""
    usual = [(case, ways[number % len(ways)]) for number, case in enumerate(cases)]
    return spread(usual, [(case, way) for case in cases for way in ways if (case, way) not in usual])
