"""A hash of all that a function carries with it: closure, defaults, bound arguments and its module's data.

Without it, a piece that used a value computed from other records would be reused after that value had changed.
"""

from __future__ import annotations

import enum
import functools
import re
import string
import types
from typing import Any

from odsbuild.backends.python.view import EmitterView
from odsbuild.support.hashing import digest_fields
from odsbuild.tablegen.records import Record

_SCALARS = (str, bytes, int, float, complex, type(None), range, enum.Enum)
_HEAP_TYPE_FLAG = 1 << 9  # set for a class that is written in Python


class _OpaqueError(Exception):
    """An object whose state cannot be seen."""


def fingerprint(function: object, view: EmitterView, context: object) -> str | None:
    """None if the function holds something that cannot be hashed. Reads through `context` are tracked elsewhere."""
    walk = _Walk(view, context)
    try:
        walk.visit(function)
    except (_OpaqueError, RecursionError):
        return None
    return digest_fields(*walk.parts)


class _Walk:
    def __init__(self, view: EmitterView, context: object) -> None:
        self._view = view
        self._seen: dict[int, tuple[int, object]] = {id(context): (0, context)}  # holds each, so no id is used twice
        self.parts: list[str] = []

    def visit(self, value: Any) -> None:
        if isinstance(value, _SCALARS):
            self.parts.append(repr(value))
        elif isinstance(value, Record):
            self.parts.append(self._view.digest(value.definition))
        elif id(value) in self._seen:
            self.parts.append(f"again {self._seen[id(value)][0]}")
        else:
            self._seen[id(value)] = len(self._seen), value
            self.parts.append(f"({type(value).__qualname__}")
            for part in _contents(value):
                self.visit(part)
            self.parts.append(")")


def _contents(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, (dict, types.MappingProxyType)):
        return [part for item in value.items() for part in item]
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, types.FunctionType):
        return _function_contents(value)
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, types.BuiltinFunctionType):
        return [value.__qualname__, value.__self__]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        return [value.__module__, value.__qualname__]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, string.Template):
        return [value.template]
    if hasattr(value, "cache_info") and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    classes = type(value).__mro__[:-1]
    if not all(cls.__flags__ & _HEAP_TYPE_FLAG for cls in classes) or not classes:
        raise _OpaqueError
    slots = [name for cls in classes for name in getattr(cls, "__slots__", ()) if not name.startswith("__")]
    if not slots and not hasattr(value, "__dict__"):
        raise _OpaqueError
    return [getattr(value, "__dict__", None), *[getattr(value, name, None) for name in slots]]


def _function_contents(function: types.FunctionType) -> list[Any]:
    code = function.__code__
    # The positions tell apart two lambdas on one line.
    contents: list[Any] = [function.__module__, code.co_qualname, repr(list(code.co_positions())[:8]), code.co_code]
    contents += [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            contents.append(cell.cell_contents)
        except ValueError:
            contents.append(None)
    for name in _global_names(code):
        value = function.__globals__.get(name)
        # What another module defines is covered by the key of the source.
        if getattr(value, "__globals__", function.__globals__) is function.__globals__:
            contents.append(value)
    return contents


def _global_names(code: types.CodeType) -> list[str]:
    nested = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*code.co_names, *[name for inner in nested for name in _global_names(inner)]]
