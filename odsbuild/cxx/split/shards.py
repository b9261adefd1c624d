"""Writes the source of one shard.

Its text holds no line number of the user's file unless the object could record it. So an edit elsewhere in that file
leaves the text as it is, and the shard is not compiled again. The table of origins leads its messages back.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from odsbuild.cxx.reasons import NotSplitError, Origin
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.split.body import DEFINE, DEFINITIONS, INCLUDE, PRAGMA, UNDEFINE, BodyDirective
from odsbuild.cxx.split.copying import LOCATIONS, check_strings, may_ask_its_place
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.split.definitions import NUMBERED_HELPER, GeneratedCode, OpFile
from odsbuild.cxx.split.partition import CONSTANT, COPIED, DECLARED, GENERATED, Holding, OriginRun
from odsbuild.cxx.split.registration import OpRegistration, registrar
from odsbuild.cxx.split.selection import ShardSelection, SourceSurvey
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.outline import Scope
from odsbuild.cxx.text.words import file_name, words
from odsbuild.cxx.trimming.choice import locations_in
from odsbuild.support.hashing import digest_fields

_DIFFERS_IN_A_SHARD = {"__COUNTER__", "__BASE_FILE__", "__INCLUDE_LEVEL__"}
_HAS_CODE = (shapes.FUNCTION, shapes.TYPE, shapes.VARIABLE)


def shard_number(op: str, count: int) -> int:
    """Which of `count` shards holds an op, from 1. It depends on no other op."""
    return int(digest_fields(op.removeprefix("::")), 16) % count + 1


class ShardShare:
    """What one shard holds of one file of op definitions."""

    def __init__(self, op_file: OpFile, registration: OpRegistration, ops: set[str]) -> None:
        self.op_file = op_file
        self.registration = registration
        self.registered = [op for op in registration.moved if op in ops]
        self.code_of = {op: runs for op, runs in op_file.code_of.items() if op in ops}
        self.definitions = [run for runs in self.code_of.values() for run in runs]
        self.helper_names = words(" ".join(run.code for run in self.definitions)) & op_file.helpers.keys()

    @property
    def has_work(self) -> bool:
        return bool(self.registered or self.definitions)

    @property
    def helpers(self) -> list[GeneratedCode]:
        """In the order of their stable names."""
        by_name = {self.op_file.stable_names.get(name, name): name for name in self.helper_names}
        return [helper for _, name in sorted(by_name.items()) for helper in self.op_file.helpers[name]]

    def with_stable_names(self, text: str) -> str:
        return NUMBERED_HELPER.sub(lambda found: self.op_file.stable_names.get(found[0], found[0]), text)


class ShardSource:
    """The text of the shard at `path`, for that request. Raises NotSplitError."""

    def __init__(self, survey: SourceSurvey, shares: list[ShardShare], path: str, request: CompileRequest) -> None:
        source, compiler, flags = survey.source, request.compiler, request.command.flags
        self._survey = survey
        self._path = path
        self._shares = {share.op_file.path: share for share in shares}
        runs = [run for share in shares for run in [*share.helpers, *share.definitions]]
        code = "\n".join([*(run.code for run in runs), *(op for each in shares for op in each.registered)])
        written = words(code)
        pastes = source.macros.may_paste(source.macros.reach_of(written))
        if pastes:
            lines = ((run.origin[0], run.origin[1] + n) for run in runs for n in range(run.text.count("\n") + 1))
            code += b"\n".join(source.op_lines.get(line, b"") for line in lines).decode("latin-1")
        self.selection = ShardSelection(survey, code)
        if macros := self.selection.words & _DIFFERS_IN_A_SHARD | locations_in(written, source.macros):
            raise NotSplitError("not_understood", (shares[0].op_file.path, 0), f"an op uses {min(macros)}")
        check_strings(self.selection, runs, survey.headers, compiler.keeps_strings_apart)
        # Whether all the text is given its place in the user's files, and whether the copies that have code are.
        self._places_all = may_ask_its_place(self.selection, survey.headers)
        self._places_code = compiler.records_locations or not LOCATIONS.isdisjoint(self.selection.words)
        self._keeps_macros = compiler.records_macros or pastes
        self._system_files = set() if "-Wsystem-headers" in flags else source.system_op_files
        self._is_pedantic = any("pedantic" in flag and "-Wno-" not in flag for flag in flags)
        self.origins: list[OriginRun] = []
        self.holdings: list[Holding] = []
        self.contents: dict[str, tuple[str, str]] = {}
        self._chunks: list[str] = []
        self._line = 1
        self._scope: Scope = ()
        name = file_name(os.path.basename(source.path))
        self._add(f"// Some ops of {name}, and what they need of it. Written by odsbuild-cxx.")
        for _, write in sorted(self._parts(), key=lambda part: part[0]):
            write()
        for share in shares:
            for op in [*share.code_of, *share.registered]:
                text = share.with_stable_names("".join(run.text for run in share.code_of.get(op, [])))
                self.contents[op.removeprefix("::")] = (digest_fields(text), share.op_file.path)
        self._enter(())
        self.text = "".join(self._chunks).encode("latin-1")

    def _parts(self) -> list[tuple[int, Callable[[], None]]]:
        """What is to be written, each with its position in the body."""
        parts: list[tuple[int, Callable[[], None]]] = [
            (each.start, partial(self._add_declaration, each, is_whole))
            for each, is_whole in self.selection.taken.items()
        ]
        parts += [(each.position, partial(self._add_directive, each)) for each in self._needed_directives()]
        for share in self._shares.values():
            parts += [
                (site.position, partial(self._add_registrars, share, site)) for site in share.registration.sites[:1]
            ]
        # A namespace may be named though nothing is taken from it.
        first_openings = {scope: position for position, scope, _ in reversed(self._survey.outline.scopes) if scope}
        named = {"inline", *self.selection.names} - {"namespace", "extern"}
        for scope, position in first_openings.items():
            if not words(scope[-1]).isdisjoint(named):
                parts.append((position - 1, partial(self._enter, scope)))
        return parts

    def _needed_directives(self) -> list[BodyDirective]:
        """All but the macros that no op, header or debugger can see, and the #includes that had no effect."""
        directives = self._survey.source.directives
        last = max((each.position for each in directives if each.kind == INCLUDE and each.subject), default=0)

        def is_needed(each: BodyDirective) -> bool:
            if each.kind in (DEFINE, UNDEFINE):
                return each.position < last or each.subject in self.selection.words or self._keeps_macros
            return each.kind in (PRAGMA, DEFINITIONS) or (each.kind == INCLUDE and bool(each.subject))

        return list(filter(is_needed, directives))

    def _add_directive(self, directive: BodyDirective) -> None:
        scope = self._survey.outline.scope_at(directive.position)
        if directive.kind != DEFINITIONS:
            self._enter(scope if directive.kind == INCLUDE else self._scope)
            self._add(directive.text, directive.origin)
        elif share := self._shares.get(directive.subject):
            for run in [*share.helpers, *share.definitions]:
                self._enter(scope + run.scope)
                self._add_generated(share, share.with_stable_names(run.text), run.origin)

    def _add_registrars(self, share: ShardShare, site: BodyDirective) -> None:
        for op in share.registered:
            self._enter(self._survey.outline.scope_at(site.position))
            self._add_generated(share, registrar(op), site.origin)

    def _add_generated(self, share: ShardShare, text: str, origin: Origin) -> None:
        """A system header's code draws no warnings. Where a line marker may not say so, the join drops them."""
        is_quiet = share.op_file.path in self._system_files
        flag = " 3" * (is_quiet and not self._is_pedantic)
        if self._places_all:
            self._mark(origin, flag)
        elif flag:
            self._mark((self._path, self._line + 1), flag)
        self._add(text, origin)
        if flag or self._places_all:
            self._mark((self._path, self._line + 1), " " * bool(flag))
        self.holdings.append((*origin, origin[1] + text.count("\n"), DECLARED if is_quiet else GENERATED, []))

    def _add_declaration(self, declaration: SourceDeclaration, is_whole: bool) -> None:
        self._enter(declaration.scope)
        lines = declaration.traced.lines(declaration.start, declaration.end if is_whole else declaration.signature_end)
        first_chunk = len(self._chunks)
        has_code = is_whole and declaration.kind in _HAS_CODE
        is_placed = self._places_all or (has_code and self._places_code)
        written = lines if has_code or is_placed else [(" ".join(text.strip() for text, _ in lines), lines[0][1])]
        written[-1] = (written[-1][0].rstrip() + ("" if is_whole else ";"), written[-1][1])
        expected: Origin | None = None
        for text, origin in written:
            if is_placed and origin != expected:
                self._mark(origin)
            self._add(text, origin)
            expected = (origin[0], origin[1] + 1)
        if name := declaration.name:
            overloads = self.contents.get(name, ("", ""))[0]
            self.contents[name] = (digest_fields(overloads, *self._chunks[first_chunk:]), declaration.origin[0])
        if is_placed:
            self._mark((self._path, self._line + 1))
        kind = (CONSTANT if declaration.kind == shapes.VARIABLE else COPIED) if has_code else DECLARED
        names = sorted(words(declaration.code) if declaration.kind == shapes.TYPE else declaration.names)
        for path in dict.fromkeys(origin[0] for _, origin in lines):
            numbers = [origin[1] for _, origin in lines if origin[0] == path]
            self.holdings.append((path, min(numbers), max(numbers), kind, [declaration.name, *names]))

    def _enter(self, scope: Scope) -> None:
        if scope != self._scope:
            self._add(" ".join(["}" * len(self._scope), *(f"{opener} {{" for opener in scope)]).strip())
            self._scope = scope

    def _mark(self, place: Origin, flags: str = "") -> None:
        """Give the next line that place. Only a line marker has flags, and only a marker ends them."""
        self._add(f"{'#' if flags else '#line'} {place[1]} {_quoted(place[0])}{flags}".rstrip())

    def _add(self, text: str, origin: Origin | None = None) -> None:
        count = text.count("\n") + 1
        if origin:
            self.origins.append((self._line, count, *origin))
        self._chunks.append(f"{text}\n")
        self._line += count


def _quoted(path: str) -> str:
    plain = range(ord(" "), ord("~") + 1)
    escaped = (chr(byte) if byte in plain and byte not in b'"\\?' else f"\\{byte:03o}" for byte in os.fsencode(path))
    return f'"{"".join(escaped)}"'
