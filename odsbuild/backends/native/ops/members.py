"""Adding generated members to the classes of an op."""

from __future__ import annotations

from odsbuild.backends.native.cpp import Class, Method
from odsbuild.backends.native.ops.model import InvalidOpError


def add_unique(cls: Class, *methods: Method) -> None:
    """Add methods that no other member may stand in for."""
    for method in methods:
        if not cls.add(method):
            raise InvalidOpError(f"Unexpected overlap when generating `{method.name}`: {cls.name} already has one")


def inline(returns: str, name: str, body: str) -> Method:
    """A method with no parameters, defined in its class."""
    return Method(returns, name, body=body, inline=True)
