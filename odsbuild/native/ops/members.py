"""Two shorthands for giving methods to the classes of an op."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method
from odsbuild.native.ops.model import InvalidOpError


def add_unique(cls: CppClass, *methods: Method) -> None:
    """Add methods that no other member may stand in for."""
    for method in methods:
        if not cls.add(method):
            message = f"{cls.name} would get two methods called {method.name} that take the same arguments"
            if method.name == "build":
                raise InvalidOpError(message, "remove one of the builders, or change its parameter types")
            raise InvalidOpError(message, "rename one of the two: a_b and aB, for example, both give getAB")


def inline(returns: str, name: str, body: str) -> Method:
    """A method with no parameters, defined in its class."""
    return Method(returns, name, body=body, inline=True)
