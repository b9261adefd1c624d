"""What some headers say of the templates and functions in a base, which keeps them from being a layer on it.

Clang does not record all that a layer changes in the one below. It forgets that a member of an instance is specialised,
that an instance is to be emitted, and that a class defines a friend which was declared before.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property
from operator import itemgetter

from odsbuild.cxx.pch.name_table import name_table_of
from odsbuild.cxx.slicing.names import BASES, PARAMETER_NAME
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.text.outline import DeclarationHead, UnbalancedError
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

# An explicit specialisation, or with the group an explicit instantiation.
_EXPLICIT = regex(r"template\b\s*+(?:<\s*+>|(?=([\w:])))")
_FRIEND_DEFINITION = regex(r"friend\b[^;{}(]*?(operator\b[^(]*+|\b\w++)\s*+\(([^;{}()]*+)\)[^;{]*+\{")
_DIRECTIVE = regex(rb"\n#[^\n]*+")
_QUALIFIED_NAME = regex(r"((?:\w+ ?(?:<>)? ?:: ?)*)~?(\w+) ?(?:<>)?\s*\Z")


class Amendments:
    """Those that a file's headers make to the `held` ones. Raises LostError."""

    def __init__(self, unit: TranslationUnit, plain: Preprocessed, held: Collection[str]) -> None:
        self._table, self._plain, self._held = name_table_of(unit), plain, held
        self._below = frozenset(at for at, visit in enumerate(unit.visits) if visit.path in held)
        self._prototypes: dict[str, list[set[str]]] = {}

    def are_in(self, headers: set[str]) -> bool:
        code = self._code_of(headers.difference(self._held))
        return any(map(self._is_of_instance, _EXPLICIT.finditer(code))) or any(
            self._is_declared(*friend) for friend in set(_FRIEND_DEFINITION.findall(code))
        )

    def _is_of_instance(self, explicit: re.Match[str]) -> bool:
        """Whether that declaration may change an instance which the base has made."""
        code, start, table = explicit.string, explicit.start(), self._table
        # To forget an `extern template` only adds a weak definition.
        if explicit[1] and code[max(start - 200, 0) : start].rstrip()[-1:] not in ";{}]":
            return False
        try:
            head = DeclarationHead(code, start, len(code))
        except UnbalancedError:
            return True
        found = _QUALIFIED_NAME.search(BASES.sub("", head.flat))
        qualifiers, name = found.groups() if found else ("", "")
        owners = words(qualifiers) - table.namespaces
        # An alias may stand for any instance.
        is_held = any(table.homes(each, table.everything) for each in owners - table.classes.keys())
        if explicit[1]:
            is_held |= any(table.homes(each, self._below) for each in (name, *owners))
        elif "<>" in qualifiers:
            is_held |= any(self._below.intersection(table.classes.get(each, ())) for each in owners)
        return is_held and self._knows_classes_in(code[start : head.position])

    def _is_declared(self, name: str, parameters: str) -> bool:
        """Whether the base may have a prototype of that function."""
        if not self._knows_classes_in(parameters):
            return False
        if name not in self._prototypes:
            found = re.findall(rf"{re.escape(name.strip())}\s*+\(([^;{{}}()]*+)\)[^;{{]*+;", self._held_code)
            self._prototypes[name] = list(map(self._types_in, set(found)))
        return self._types_in(parameters) in self._prototypes[name]

    def _types_in(self, parameters: str) -> set[str]:
        return words(PARAMETER_NAME.sub(itemgetter(1), parameters)) - self._table.namespaces

    def _knows_classes_in(self, code: str) -> bool:
        """The base can have nothing that is for a class which it does not even declare."""
        return all(self._table.homes(name, self._below) for name in words(code) & self._table.classes.keys())

    @cached_property
    def _held_code(self) -> str:
        return self._code_of(self._held)

    def _code_of(self, paths: Collection[str]) -> str:
        text = b"".join(run for visit, run in self._plain.runs if visit.path in paths)
        return _DIRECTIVE.sub(b"", text).decode("latin-1")
