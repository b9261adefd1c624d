"""A hash of all that a function carries with it: closure, defaults, bound arguments and its module's data.

Without it, a piece that used a value computed from other records would be reused after that value had changed.
"""

from __future__ import annotations

import enum
import functools
import re
import sys
import types
from itertools import islice
from typing import Any

from odsbuild.emitters.visible_records import VisibleRecords
from odsbuild.evaluator.records import Record
from odsbuild.support.hashing import digest_fields

_SCALARS = (str, bytes, int, float, complex, type(None), range, enum.Enum, types.GenericAlias, types.UnionType)
_WRITTEN_IN_C = 1 << 8  # the flag of an immutable type
_FIELD_DESCRIPTORS = ("member_descriptor", "_tuplegetter")
# What decides the behaviour of some common objects that are written in C.
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinFunctionType: ("__qualname__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    re.Pattern: ("pattern", "flags"),
}


class _OpaqueError(Exception):
    """An object whose state cannot be seen."""


def fingerprint(function: object, view: VisibleRecords, context: object, own_files: set[str]) -> str | None:
    """None if the function holds something that cannot be hashed. Reads through `context` are tracked elsewhere.

    Global and class variables are followed in `own_files`, where an emitter could keep something of other records.
    """
    walk = _CaptureWalk(view, context, own_files)
    try:
        walk.visit(function)
    except (_OpaqueError, RecursionError):
        return None
    return digest_fields(*walk.parts)


class _CaptureWalk:
    """A walk over all that a function holds, which collects the parts of its hash."""

    def __init__(self, view: VisibleRecords, context: object, own_files: set[str]) -> None:
        self._view = view
        self._own_files = own_files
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
            self.parts.append("(")
            for part in self._contents(value):
                self.visit(part)
            self.parts.append(")")

    def _contents(self, value: Any) -> list[Any]:
        if isinstance(value, types.FunctionType):
            is_own = value.__code__.co_filename in self._own_files
            names = _global_names(value.__code__) if is_own else []
            return [*_function_contents(value), *map(value.__globals__.get, names)]
        if isinstance(value, types.ModuleType):
            return [value.__name__, *(_variables(value) if self._is_own(value) else ())]
        if isinstance(value, type):
            is_own = self._is_own(sys.modules.get(value.__module__))
            return [value.__module__, value.__qualname__, *([*value.__bases__, *_variables(value)] if is_own else ())]
        return [type(value), *_state(value)]

    def _is_own(self, module: object) -> bool:
        return getattr(module, "__file__", None) in self._own_files


def _variables(owner: object) -> list[Any]:
    """Those of a module or class, less what Python itself keeps there."""
    return [
        value
        for name, value in vars(owner).items()
        if (isinstance(value, types.FunctionType) and not name.startswith("__annotate"))
        or not (name.startswith(("__", "_abc_")) or type(value).__name__ in _FIELD_DESCRIPTORS)
    ]


def _state(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, (dict, types.MappingProxyType)):
        return [part for item in value.items() for part in item]
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    for kind, attributes in _ATTRIBUTES.items():
        if isinstance(value, kind):
            return [getattr(value, name) for name in attributes]
    if hasattr(value, "cache_info") and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    classes = type(value).__mro__[:-1]
    if not classes or any(cls.__flags__ & _WRITTEN_IN_C for cls in classes):
        raise _OpaqueError
    slots = [name for cls in classes for name in vars(cls).get("__slots__", ()) if not name.startswith("__")]
    return [getattr(value, "__dict__", None), *[getattr(value, name, None) for name in slots]]


def _function_contents(function: types.FunctionType) -> list[Any]:
    code = function.__code__
    # The positions tell apart two lambdas on one line.
    contents: list[Any] = [function.__module__, code.co_qualname, repr(list(islice(code.co_positions(), 8)))]
    contents += [function.__defaults__, function.__kwdefaults__, function.__dict__]
    for cell in function.__closure__ or ():
        try:
            contents.append(cell.cell_contents)
        except ValueError:
            contents.append(None)
    return contents


def _global_names(code: types.CodeType) -> list[str]:
    nested = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*code.co_names, *[name for inner in nested for name in _global_names(inner)]]
