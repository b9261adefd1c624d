"""The limits of evaluation. docs/emitters.md states each of them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from odsbuild.support.errors import OdsbuildError

MAX_NESTING = 2_000  # of values and of statements, as written or as computed
MAX_INSTANTIATION_DEPTH = 2_000
MAX_ELEMENTS = 1_000_000  # in one value, nested ones included
MAX_STRING_LENGTH = 16 << 20
MAX_BITS = 65_536
MAX_SUPERCLASSES = 2_000
MAX_RECORDS = 500_000
# Loops can multiply any of the above, so all work draws on one allowance, which grows with the input.
BASE_STEPS = 10_000_000
STEPS_PER_TOKEN = 100
CHARACTERS_PER_STEP = 16

_PYTHON_FRAMES = 50_000


class EvaluationError(OdsbuildError):
    """A failure that has no place yet. The record or statement under way gives it one."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint=hint)

    def __str__(self) -> str:
        return self.message


class OverLimitError(EvaluationError):
    """An input that needs more than one of the limits allows."""

    def __init__(self, what: str, limit: int, hint: str = "") -> None:
        super().__init__(f"{what} is over the limit of {limit:,}", hint)


def check_elements(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise OverLimitError("the number of elements in a value", MAX_ELEMENTS)


def check_length(length: int) -> None:
    if length > MAX_STRING_LENGTH:
        raise OverLimitError("the length of a string", MAX_STRING_LENGTH)


@contextmanager
def deep_recursion(frames: int = _PYTHON_FRAMES) -> Iterator[None]:
    """A context with enough recursion depth for values that nest as deep as the limits allow.

    Calls from Python to Python take no C stack.
    """
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, frames))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
