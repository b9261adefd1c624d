"""Decides whether a source file is split, and into what."""

from __future__ import annotations

import os
import re
import sys
import time

from odsbuild.cxx.inputs.clock import changed_since, file_system_time
from odsbuild.cxx.inputs.include_scan import IncludeScanner, UnrepeatableError
from odsbuild.cxx.inputs.scans import ScanCache
from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.objects.symbols import pattern_for
from odsbuild.cxx.split import refusal
from odsbuild.cxx.split.body import (
    DEFINITIONS,
    DEFINITIONS_GUARD,
    LIST_GUARD,
    OP_DEFINITIONS,
    PREPROCESS,
    PreprocessedSource,
    entered_files,
    title_of,
)
from odsbuild.cxx.split.declarations import SourceDeclaration
from odsbuild.cxx.split.definitions import OpFile
from odsbuild.cxx.split.plan import SplitDirectory, piece_name, refusal_row
from odsbuild.cxx.split.refusal import NotSplitError
from odsbuild.cxx.split.registration import OpRegistration
from odsbuild.cxx.split.selection import SourceSurvey
from odsbuild.cxx.split.shards import ShardShare, ShardSource, shard_number
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock, remove, write_if_changed
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.process import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.split.plan import PieceDocument, SplitPlanDocument

MOST_SHARDS = 16
_REFUSED_FLAGS = {
    "-flto": "the pieces would not be objects that can be joined",
    "-fwhole-program": "the pieces would not see one another",
    "-Wunused-macros": "each piece would warn of the macros that only another uses",
    "-Weverything": "each piece would warn of the macros that only another uses",
}
_RECORDS_LINES = re.compile(r"-g(?!0|no-|split|z|gnu-pubnames)|-fsanitize")
_MACRO_STACK = re.compile(rb"\b(?:push|pop)_macro\b")


def shard_count(ops: int, ops_per_shard: int) -> int:
    """A power of two, so that it seldom changes as a dialect grows. One means that the file is left whole."""
    count = 1
    while count < MOST_SHARDS and 2 * count * ops_per_shard <= ops:
        count *= 2
    return count


class SplitPlanner:
    """Makes the plan for one directory, and writes the sources of its shards. `lock` is the plan's, and is held."""

    def __init__(self, directory: SplitDirectory, lock: FileLock) -> None:
        self._directory = directory
        self._request = directory.request
        self._command = directory.request.command
        self._started_ns = _next_tick(lock)
        self._disk = Disk()
        # A refusal is never wrong, so it needs to be reconsidered only when one of these changes.
        self._watched = [self._command.source]
        self._texts: dict[str, bytes] = {}
        self._plan: SplitPlanDocument = {
            "key": directory.plan_key,
            "inputs": {},
            "signatures": {},
            "lookups": SearchPlaces().to_json(),
            "found": {},
            "stamp": os.urandom(8).hex(),
            "refusal": None,
            "pieces": [],
            "stand_ins": {},
            "op_files": {},
            "body_files": [],
            "numbered_names": {},
            "surroundings": "",
        }

    def make(self) -> SplitPlanDocument:
        plan, directory = self._plan, self._directory
        try:
            self._check_command()
            self._split(self._preprocess())
            if changed_since(self._started_ns, [*plan["inputs"], *plan["found"]]):
                raise NotSplitError(refusal.INPUT_CHANGED, (self._command.source, 0), "an input was being changed")
            plan["refusal"] = directory.remembered(plan)
        except NotSplitError as problem:
            plan["refusal"] = refusal_row(problem)
        if plan["refusal"]:
            plan["pieces"], self._texts = [], {}
            plan["lookups"], plan["found"] = SearchPlaces().to_json(), {}
            plan["inputs"] = {path: self._disk.digest(path) for path in self._watched}
        scans = self._scan_cache()
        plan["signatures"] = {path: scans.signature_of(path) for path in plan["inputs"]}
        self._write_sources()
        if not plan["refusal"] or plan["refusal"][0] not in (refusal.INPUT_CHANGED, refusal.PREPROCESSOR_FAILED):
            directory.store(plan)
        return plan

    def _check_command(self) -> None:
        whole_file = (self._command.source, 0)
        if sys.platform == "darwin":
            raise NotSplitError(refusal.COMMAND, whole_file, "only ELF objects can be joined")
        for flag in self._command.arguments:
            if why := _REFUSED_FLAGS.get(flag.replace("-Werror=", "-W").partition("=")[0]):
                raise NotSplitError(refusal.COMMAND, whole_file, f"with {flag}, {why}")

    def _preprocess(self) -> bytes:
        """The preprocessor's output, if the file has enough ops to be worth reading."""
        command = self._command
        whole_file = (command.source, 0)
        finished = run([*command.bare_program, *command.arguments, *PREPROCESS])
        if finished.status:
            raise NotSplitError(refusal.PREPROCESSOR_FAILED, whole_file, "the preprocessor failed")
        paths = [path for path in entered_files(finished.stdout) if title_of(self._disk.read(path)) == OP_DEFINITIONS]
        self._watched += paths
        self._op_files = [OpFile(path, self._disk.read(path) or b"") for path in paths]
        count = sum(len(op_file.ops) for op_file in self._op_files)
        if shard_count(count, self._directory.ops_per_shard) == 1:
            self._watched = paths
            raise NotSplitError(refusal.SMALL if paths else refusal.NO_OPS, whole_file, f"it has only {count} ops")
        return finished.stdout

    def _split(self, preprocessed: bytes) -> None:
        plan, disk, path = self._plan, self._disk, self._command.source
        source = PreprocessedSource(preprocessed, path, disk.read)
        own_headers = source.own_headers(self._request.toolchain.system_directories)
        self._watched += [*source.body_files, *own_headers]
        for file in source.body_files:
            content = disk.read(file) or b""
            if b"_macro" in content and (found := _MACRO_STACK.search(content)):
                line = content.count(b"\n", 0, found.start()) + 1
                raise NotSplitError(refusal.NOT_UNDERSTOOD, (file, line), "saved macros are not followed")
        survey = SourceSurvey(source, own_headers, [op for op_file in self._op_files for op in op_file.ops])
        registrations = {op_file: OpRegistration(survey, op_file) for op_file in self._op_files}
        self._read_definitions(survey)
        ops = {op for op_file, each in registrations.items() for op in (op_file.ops if op_file.code_of else each.moved)}
        count = shard_count(len(ops), self._directory.ops_per_shard)
        if count == 1:
            raise NotSplitError(refusal.SMALL if ops else refusal.NO_OPS, (path, 0), f"it has only {len(ops)} ops")
        plan["pieces"] = [_piece(0, path, disk.digest(path))]
        self._add_shards(survey, registrations, count)
        plan["stand_ins"] = {source.op_files[file.path]: each.stand_in() for file, each in registrations.items()}
        plan["op_files"] = {
            file.path: [DEFINITIONS_GUARD] * bool(file.code_of) + [LIST_GUARD] * bool(each.sites)
            for file, each in registrations.items()
        }
        plan["body_files"] = list(source.body_files)
        plan["numbered_names"] = {new: old for file in self._op_files for old, new in file.stable_names.items()}
        plan["surroundings"] = digest_fields(self._directory.command_key, *map(disk.digest, own_headers))
        self._note_inputs(list(source.files))

    def _read_definitions(self, survey: SourceSurvey) -> None:
        source = survey.source
        macros = {name for name, bodies in source.macros.items() if bodies != [f" {name}"]}
        for op_file in self._op_files:
            sites = [each for each in source.directives if (each.kind, each.subject) == (DEFINITIONS, op_file.path)]
            if len(sites) > 1:
                raise NotSplitError(refusal.NOT_UNDERSTOOD, sites[1].origin, "the ops are defined twice")
            if sites:
                op_file.read_definitions(macros)
            for name in op_file.helpers:
                if found := re.search(rf"{name}\b", source.body.code):
                    origin = source.body.origin_at(found.start())
                    raise NotSplitError(refusal.NOT_UNDERSTOOD, origin, f"it uses {name}, which goes with the ops")

    def _add_shards(self, survey: SourceSurvey, registrations: dict[OpFile, OpRegistration], count: int) -> None:
        shards = {
            number: [
                ShardShare(op_file, registration, {op for op in op_file.ops if shard_number(op, count) == number})
                for op_file, registration in registrations.items()
            ]
            for number in range(1, count + 1)
        }
        shards = {number: shares for number, shares in shards.items() if any(share.has_work for share in shares)}
        # A helper that no op uses is compiled all the same, since the compiler may have something to say of it.
        for first, *others in zip(*shards.values(), strict=True):
            first.helper_names |= set(first.op_file.helpers).difference(*(share.helper_names for share in others))
        is_gcc = self._request.toolchain.is_gcc
        records_lines = any(map(_RECORDS_LINES.match, self._command.arguments))
        for number, shares in shards.items():
            path = self._directory.file(f"{piece_name(number)}.cpp")
            shard = ShardSource(survey, shares, path, records_lines)
            if not self._command.is_unoptimised:
                shard.selection.check_types_for_optimiser()
            self._texts[path] = shard.text
            piece = _piece(number, path, digest(shard.text))
            piece["origins"], piece["holdings"], piece["contents"] = shard.origins, shard.holdings, shard.contents
            lacking = shard.selection.left_undefined()
            piece["lacks"] = [(_symbols_of(each, is_gcc), each.name, *each.origin) for each in lacking]
            self._plan["pieces"].append(piece)

    def _scan_cache(self) -> ScanCache:
        return ScanCache(self._request.cache, self._disk, self._started_ns, self._request.toolchain.own_directories)

    def _note_inputs(self, paths: list[str]) -> None:
        plan, disk = self._plan, self._disk
        plan["inputs"] = {path: disk.digest(path) for path in paths}
        scans = self._scan_cache()
        scanner = IncludeScanner(self._command, self._request.toolchain.system_directories, scans)
        try:
            lookups = scanner.lookups(paths)
        except UnrepeatableError as problem:
            why = f"its pieces could not be used again: {str(problem).replace('_', ' ')}"
            raise NotSplitError(refusal.NOT_UNDERSTOOD, (self._command.source, 0), why) from None
        scans.save()
        plan["found"] = lookups.find(disk, paths, self._started_ns)
        plan["lookups"] = lookups.to_json()

    def _write_sources(self) -> None:
        for path, text in self._texts.items():
            write_if_changed(path, text)
        wanted = {piece_name(piece["number"]) for piece in self._plan["pieces"]}
        for name in os.listdir(self._directory.path) if wanted else []:
            if name.startswith("shard") and name.partition(".")[0] not in wanted:
                remove(self._directory.file(name))


def _next_tick(lock: FileLock) -> int:
    """The time on the file system's clock, once that has moved on from the last write before this call."""
    first = file_system_time(lock)
    while (now := file_system_time(lock)) == first:
        time.sleep(0.002)
    return now


def _piece(number: int, source: str, content: str) -> PieceDocument:
    return {
        "number": number,
        "source": source,
        "digest": content,
        "origins": [],
        "holdings": [],
        "contents": {},
        "lacks": [],
    }


def _symbols_of(declaration: SourceDeclaration, is_gcc: bool) -> str:
    namespaces = [opener.split()[-1] for opener in declaration.scope if "namespace " in opener]
    scope = declaration.owner or "".join(namespaces[-1:])
    return pattern_for(declaration.name, scope, declaration.is_internal, is_gcc)
