"""Decides whether a source file is split, and into what."""

from __future__ import annotations

import os
import re
import time
from collections import Counter

from odsbuild.cxx.inputs.clock import file_system_time
from odsbuild.cxx.inputs.include_scan import UnrepeatableError
from odsbuild.cxx.inputs.search_places import SearchPlaces
from odsbuild.cxx.inputs.unrepeatable import unrepeatable_in
from odsbuild.cxx.objects.elf import FORMAT
from odsbuild.cxx.objects.linking import JOINS_NATIVE_OBJECTS
from odsbuild.cxx.objects.symbols import pattern_for
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError
from odsbuild.cxx.split.body import DEFINITIONS, DEFINITIONS_GUARD, LIST_GUARD, OP_DEFINITIONS, PreprocessedSource
from odsbuild.cxx.split.copying import check_paths
from odsbuild.cxx.split.definitions import OpFile
from odsbuild.cxx.split.headers import SourceHeaders
from odsbuild.cxx.split.partition import SplitDirectory, piece_name
from odsbuild.cxx.split.questions import EarlyQuestions
from odsbuild.cxx.split.registration import OpRegistration
from odsbuild.cxx.split.selection import SourceSurvey
from odsbuild.cxx.split.shards import ShardShare, ShardSource, shard_number
from odsbuild.cxx.text.generated import title_of
from odsbuild.cxx.text.outline import namespace_of
from odsbuild.cxx.text.preprocessed import Preprocessed
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import FUNCTION
from odsbuild.support.files import FileLock, remove, write_if_changed
from odsbuild.support.hashing import digest, digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.split.partition import Partition, PieceDocument

MOST_SHARDS = 16
_REFUSED_FLAGS = {
    "-flto": "the pieces would not be objects that can be joined",
    "-fwhole-program": "the pieces would not see one another",
    "-finstrument-functions-exclude-file-list": "code may be chosen by the name of its file",
    "-Wunused-macros": "each piece would warn of the macros that only another uses",
    "-Weverything": "each piece would warn of the macros that only another uses",
}
_ANONYMOUS = regex(rb"namespace\s*\{")
_LISTED_FILE = regex(rb"(?m)^\s*(?:src|mainfile):")


def shard_count(ops: int, ops_per_shard: int) -> int:
    """A power of two, so that it seldom changes as a dialect grows. One means that the file is left whole.

    Each shard instantiates again what all ops share. So unless the user has chosen, only the first two are small.
    rules/cmake/split.cmake has the same rule.
    """
    count, ops_per_shard = 1, ops_per_shard or (12 if ops < 48 else 20)
    while count < MOST_SHARDS and 2 * count * ops_per_shard <= ops:
        count *= 2
    return count


class Partitioner:
    """Makes the partition of one directory, whose `lock` is held, and writes the sources of its shards."""

    def __init__(self, directory: SplitDirectory, lock: FileLock, view: CompileView | None = None) -> None:
        self._directory = directory
        self._request = directory.request
        self._command = directory.request.command
        _wait_for_clock(lock)
        self.view = view or CompileView(directory.request, lock)
        self._disk = self.view.disk
        # To leave a file whole is never wrong, so that needs to be reconsidered only when one of these changes.
        self._watched = [self._command.source, *self._command.option_files]
        self._texts: dict[str, bytes] = {}
        self._partition: Partition = {
            "key": directory.partition_key,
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
            "functions": {},
            "surroundings": "",
            "shares_private_type": False,
        }

    def make(self) -> Partition:
        partition, _ = self.plan()
        self._write_sources()
        if not partition["refusal"] or partition["refusal"][0] not in ("input_changed", "preprocessor_failed"):
            self._directory.store(partition)
        return partition

    def plan(self) -> tuple[Partition, dict[str, bytes]]:
        """The partition, and by path the sources of its shards. Nothing is written to the directory."""
        partition, directory = self._partition, self._directory
        try:
            self._check_command()
            self._split(self._preprocess())
            if self.view.has_changed([*partition["inputs"], *partition["found"]]):
                raise NotSplitError("input_changed", WHOLE_FILE, "an input was being changed")
            partition["refusal"] = directory.remembered(partition)
        except NotSplitError as problem:
            partition["refusal"] = problem.row
        if partition["refusal"]:
            partition["pieces"], self._texts = [], {}
            partition["lookups"], partition["found"] = SearchPlaces().to_json(), {}
            partition["inputs"] = {path: self._disk.digest(path) for path in self._watched}
        partition["signatures"] = {path: self.view.scans.signature_of(path) for path in partition["inputs"]}
        return partition, self._texts

    def _check_command(self) -> None:
        if not JOINS_NATIVE_OBJECTS:
            raise NotSplitError("command", WHOLE_FILE, f"only {FORMAT} objects can be joined")
        for flag in (*self._request.toolchain.wrapper_flags, *self._command.arguments):
            if why := _REFUSED_FLAGS.get(flag.replace("-Werror=", "-W").partition("=")[0]):
                raise NotSplitError("command", WHOLE_FILE, f"with {flag}, {why}")
        for path in self._command.option_files:
            if _LISTED_FILE.search(self._disk.read(path) or b""):
                raise NotSplitError("command", (path, 0), "this list chooses code by the name of its file")

    def _preprocess(self) -> Preprocessed:
        """The preprocessor's output, if the file has enough ops to be worth reading."""
        preprocessed = self.view.preprocessed()
        if preprocessed is None or not self.view.has_clean_layering():
            raise NotSplitError("preprocessor_failed", WHOLE_FILE, "the preprocessor failed")
        paths = [path for path in preprocessed.by_path if title_of(self._disk.read(path)) == OP_DEFINITIONS]
        self._watched += paths
        self._op_files = [OpFile(path, self._disk.read(path) or b"") for path in paths]
        count = sum(len(op_file.ops) for op_file in self._op_files)
        if shard_count(count, self._directory.ops_per_shard) == 1:
            self._watched = paths
            raise NotSplitError("small" if paths else "no_ops", WHOLE_FILE, f"it has only {count} ops")
        return preprocessed

    def _split(self, preprocessed: Preprocessed) -> None:
        partition, disk, path = self._partition, self._disk, self._command.source
        source = PreprocessedSource(preprocessed, disk, self._request.toolchain.system_directories)
        own_headers = source.written_headers()
        self._watched += [*source.body_files, *own_headers]
        survey = SourceSurvey(source, SourceHeaders(source, self.view.store().library))
        check_paths(source.path, survey.headers)
        registrations = {op_file: OpRegistration(survey, op_file) for op_file in self._op_files}
        self._read_definitions(survey)
        ops = {op for op_file, each in registrations.items() for op in (op_file.ops if op_file.code_of else each.moved)}
        count = shard_count(len(ops), self._directory.ops_per_shard)
        if count == 1:
            raise NotSplitError("small" if ops else "no_ops", WHOLE_FILE, f"it has only {len(ops)} ops")
        partition["pieces"] = [_piece(0, path, disk.digest(path))]
        partition["shares_private_type"] = any(_ANONYMOUS.search(disk.read(each) or b"") for each in own_headers)
        self._add_shards(survey, registrations, count)
        partition["stand_ins"] = {source.op_files[file.path]: each.stand_in() for file, each in registrations.items()}
        partition["op_files"] = {
            file.path: [DEFINITIONS_GUARD] * bool(file.code_of) + [LIST_GUARD] * bool(each.sites)
            for file, each in registrations.items()
        }
        partition["body_files"] = list(source.body_files)
        partition["numbered_names"] = {new: old for file in self._op_files for old, new in file.stable_names.items()}
        functions = (each for each in survey.declarations if each.kind == FUNCTION and each.is_defined_once)
        names = [
            f"{each.owner or each.innermost_scope}::{each.name}" for each in functions if not each.is_specialisation
        ]
        names += survey.defined_friends()
        partition["functions"] = dict(Counter([*names, *(name for file in self._op_files for name in file.members)]))
        partition["surroundings"] = digest_fields(self._directory.command_key, *map(disk.digest, own_headers))
        self._note_inputs([*source.files, *self._command.module_maps, *self._command.option_files])

    def _read_definitions(self, survey: SourceSurvey) -> None:
        source = survey.source
        macros = {name for name in source.macros.names if source.macros.bodies(name) != [f" {name}".encode()]}
        defined: dict[tuple[str, str], OpFile] = {}
        for op_file in self._op_files:
            sites = [each for each in source.directives if (each.kind, each.subject) == (DEFINITIONS, op_file.path)]
            if len(sites) > 1:
                raise NotSplitError("not_understood", sites[1].origin, "the ops are defined twice")
            if sites:
                op_file.read_definitions(macros)
            for name, (helper, *_) in op_file.helpers.items():
                namespace = namespace_of(survey.outline.scope_at(sites[0].position) + helper.scope)
                if defined.setdefault((namespace, name), op_file) is not op_file:
                    raise NotSplitError("not_understood", helper.origin, f"another file of ops defines {name} too")
                if found := re.search(rf"{name}\b", source.body.code):
                    origin = source.body.origin_at(found.start())
                    raise NotSplitError("not_understood", origin, f"it uses {name}, which goes with the ops")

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
        staying = ((file, each) for file, each in registrations.items() if not each.moved)
        questions = EarlyQuestions(survey, {site.position: file.ops for file, each in staying for site in each.sites})
        for number, shares in shards.items():
            path = self._directory.file(f"{piece_name(number)}.cpp")
            shard = ShardSource(survey, shares, path, self._request)
            questions.check(shard.selection)
            self._texts[path] = shard.text
            piece = _piece(number, path, digest(shard.text))
            piece["origins"], piece["holdings"], piece["contents"] = shard.origins, shard.holdings, shard.contents
            for each in shard.selection.left_undefined():
                scope = each.owner or each.innermost_scope
                pattern = pattern_for(each.name, scope, self._request.compiler.exports_undefined_statics)
                piece["lacks"].append((pattern, each.name, *each.origin))
            self._partition["pieces"].append(piece)
            self._partition["shares_private_type"] |= shard.selection.has_private_type()

    def _note_inputs(self, paths: list[str]) -> None:
        partition, view = self._partition, self.view
        partition["inputs"] = {path: view.disk.digest(path) for path in paths}
        try:
            if reason := unrepeatable_in(view.output().stdout):
                raise UnrepeatableError(reason)
            lookups = view.scanner().lookups(paths)
            if lookups.are_moved_by(view.output().stdout):
                raise UnrepeatableError("computed_has_include")
        except UnrepeatableError as problem:
            why = f"its pieces could not be used again: {str(problem).replace('_', ' ')}"
            raise NotSplitError("not_understood", WHOLE_FILE, why) from None
        view.scans.save()
        partition["found"] = lookups.find(view.disk, paths, view.started_ns)
        partition["lookups"] = lookups.to_json()

    def _write_sources(self) -> None:
        for path, text in self._texts.items():
            write_if_changed(path, text)
        wanted = {piece_name(piece["number"]) for piece in self._partition["pieces"]}
        for name in os.listdir(self._directory.path) if wanted else []:
            if name.startswith("shard") and name.partition(".")[0] not in wanted:
                remove(self._directory.file(name))


def _wait_for_clock(lock: FileLock) -> None:
    """Return once the file system's clock has moved on from the last write before this call."""
    first = file_system_time(lock)
    while file_system_time(lock) == first:
        time.sleep(0.002)


def _piece(index: int, path: str, seen: str) -> PieceDocument:
    return {"number": index, "source": path, "digest": seen, "origins": [], "holdings": [], "contents": {}, "lacks": []}
