"""Chooses inputs, generators and names for a tree's records, and keeps what the real tool accepts."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import TypedDict

from odsbuild.backends.interface import Job
from odsbuild.backends.mlir import find_mlir
from odsbuild.engine.view import View
from odsbuild.project.init.contents import ATTRIBUTE, OP, TYPE, Contents, Spot, read_contents
from odsbuild.project.init.includes import read_cxx
from odsbuild.project.init.naming import Offer, is_beside, match, pass_group
from odsbuild.project.init.sources import Layout
from odsbuild.support.errors import UsageError
from odsbuild.support.parallel import for_each
from odsbuild.support.resources import rules_path
from odsbuild.syntax.source import readable

_HALVES = (("h", "decls"), ("cpp", "defs"))
# What a file's name says of its content, and so what to replace when naming another kind of output after it.
_ROLE = re.compile(r"(Ops|Attrs|AttrDefs|Attributes|Types|Enums|Interfaces|Dialect|Base)$")
# Their generators pass over all that is not in the input itself.
_INTERFACES = ("OpInterface", "TypeInterface", "AttrInterface", "DialectInterface")


class ProposedOutputJson(TypedDict):
    """A ProposedOutput in `init --json`."""

    name: str
    generator: str
    options: list[str]


@dataclass
class ProposedOutput:
    """An output that `init` would declare."""

    name: str
    generator: str
    options: list[str]

    @property
    def family(self) -> str:
        return self.generator.removeprefix("gen-").removesuffix("-decls").removesuffix("-defs")

    @property
    def half(self) -> str:
        return "h" if self.generator.endswith("-decls") else "cpp"

    def to_json(self) -> ProposedOutputJson:
        return {"name": self.name, "generator": self.generator, "options": self.options}


class ProposedTargetJson(TypedDict):
    """A ProposedTarget in `init --json`."""

    input: str
    include_dirs: list[str]
    outputs: list[ProposedOutputJson]
    dialect: str


@dataclass
class ProposedTarget:
    """A target that `init` would declare. `dialect` is set if its first six outputs are the shorthand's."""

    input: str
    include_dirs: list[str]
    outputs: list[ProposedOutput] = field(default_factory=list)
    dialect: str = ""

    def to_json(self) -> ProposedTargetJson:
        return {
            "input": self.input,
            "include_dirs": self.include_dirs,
            "outputs": [each.to_json() for each in self.outputs],
            "dialect": self.dialect,
        }


class RefusalJson(TypedDict):
    """A Refusal in `init --json`."""

    input: str
    generator: str
    error: str


@dataclass(frozen=True)
class Refusal:
    """A file or a generator that `init` leaves out, as the tool fails on it."""

    input: str
    generator: str  # empty if the file as a whole was refused
    error: str

    def to_json(self) -> RefusalJson:
        return {"input": self.input, "generator": self.generator, "error": self.error}


class ProposalJson(TypedDict):
    """A Proposal in `init --json`."""

    root: str
    include_dirs: list[str]
    targets: list[ProposedTargetJson]
    refusals: list[RefusalJson]
    included: list[str]
    not_generated: list[str]


@dataclass(frozen=True)
class Proposal:
    """The project that `init` would write."""

    root: str
    include_dirs: list[str]
    targets: list[ProposedTarget]
    refusals: list[Refusal]
    included: list[str]  # the names of the generated files that the project's C++ includes

    @property
    def not_generated(self) -> list[str]:
        names = {output.name for target in self.targets for output in target.outputs}
        return [name for name in self.included if name not in names]

    def to_json(self) -> ProposalJson:
        return {
            "root": self.root,
            "include_dirs": self.include_dirs,
            "targets": [each.to_json() for each in self.targets],
            "refusals": [each.to_json() for each in self.refusals],
            "included": self.included,
            "not_generated": self.not_generated,
        }


def propose(root: str, include_dirs: list[str], view: View) -> Proposal:
    return _Proposer(root, include_dirs, view).proposal()


class _Proposer:
    """Works out the proposal for one source tree."""

    def __init__(self, root: str, include_dirs: list[str], view: View) -> None:
        self._root = root
        self._view = view
        self._layout = Layout(root, include_dirs)
        if not self._layout.files:
            raise UsageError(f"there is no .td file under {root}", hint="name the project's directory with -C")
        self._mlir = find_mlir()
        self._included, self._registrations = read_cxx(root, [*self._mlir.include_dirs, *include_dirs])
        self._targets: dict[str, ProposedTarget] = {}
        self._refusals: list[Refusal] = []
        self._names: set[str] = set()
        self._errors: dict[str, str] = {}  # empty for a file that the front end accepts
        view.backends.tool(self._mlir.tblgen)  # once, before any threads ask for it

    def proposal(self) -> Proposal:
        files = []
        for path in self._layout.files:
            keys = self._view.keys(self._job(path))
            if not (name := os.path.relpath(path, self._root)).isprintable() or "|" in name:
                self._refusals.append(Refusal(path, "", "its name cannot stand in a project file or a Ninja file"))
            elif keys.unit.error:
                self._refusals.append(Refusal(path, "", f"{keys.unit.error.where}: error: {keys.unit.error.message}"))
            else:
                files.append(read_contents(path, keys))
        self._view.index.save()
        # A part that includes nothing does not say what its classes are. Its includers do.
        for part in files:
            part.own.update(*(contents.in_parts.get(part.path, ()) for contents in files))
        for_each([contents.path for contents in files if contents.own], self._check)
        self._add_dialects(files)
        for contents in files:
            self._add_own_records(contents, files)
        self._take_included_names(files)
        self._name_pass_groups()
        self._drop_refused()
        targets = [target for _, target in sorted(self._targets.items()) if target.outputs]
        inputs = {target.input for target in targets}
        included = {path for contents in files if contents.path in inputs for path in contents.files}
        # A part that cannot stand alone is no loss if an input includes it, unless it holds interfaces.
        lost = [each.path for each in files if each.path not in included or each.own.intersection(_INTERFACES)]
        self._refusals += [Refusal(path, "", self._errors[path]) for path in lost if self._errors.get(path)]
        refusals = sorted(self._refusals, key=lambda each: each.input)
        names = sorted({name for family in self._included for name in family.names.values()})
        return Proposal(self._root, self._layout.shared, targets, refusals, names)

    def _add_dialects(self, files: list[Contents]) -> None:
        defined_in = {dialect: contents for contents in reversed(files) for dialect in contents.dialects}
        for dialect in sorted({*defined_in, *(dialect for contents in files for _, dialect in contents.visible)}):
            flag = {
                kind: [f"{kind}={dialect}"] if dialect else []
                for kind in ("dialect", "typedefs-dialect", "attrdefs-dialect")
            }
            op_files = self._cover(files, OP, dialect, set())
            for contents in op_files:
                self._add_pair(contents.path, "op", [_stem(contents.path)], [])
            types_done: set[Spot] = set()
            if dialect in defined_in and op_files:
                main = op_files[0].path
                included = {family.stem for family in self._included if is_beside(main, family)}
                if not included or f"{_stem(main)}Types" in included:
                    types_done = op_files[0].of(TYPE, dialect)
                    self._add_pair(main, "typedef", [f"{_stem(main)}Types"], flag["typedefs-dialect"])
                self._add_pair(main, "dialect", [f"{_stem(main)}Dialect"], flag["dialect"])
                if len(self._targets[main].outputs) == len(_HALVES) * 3:
                    self._targets[main].dialect = dialect
            elif dialect in defined_in and (path := self._host(defined_in[dialect], files)):
                self._add_pair(path, "dialect", _stems(path, "Dialect"), flag["dialect"])
            for contents in self._cover(files, TYPE, dialect, types_done):
                self._add_pair(contents.path, "typedef", _stems(contents.path, "Types"), flag["typedefs-dialect"])
            for contents in self._cover(files, ATTRIBUTE, dialect, set()):
                stems = _stems(contents.path, "Attrs", "Attributes", "AttrDefs")
                self._add_pair(contents.path, "attrdef", stems, flag["attrdefs-dialect"])

    def _cover(self, files: list[Contents], kind: str, dialect: str, done: set[Spot]) -> list[Contents]:
        """Few inputs that together hold the tree's records of this kind: an umbrella file before its parts."""
        own_files = set(self._layout.files)
        candidates = [contents for contents in files if contents.of(kind, dialect)]
        wanted = {spot for contents in candidates for spot in contents.of(kind, dialect) if spot[0] in own_files} - done

        def merit(contents: Contents) -> tuple[bool, bool, int, int, int]:
            # The op generators cannot be told to leave out another dialect's ops.
            is_pure = kind != OP or all(owner == dialect for each, owner in contents.visible if each == OP)
            types = len(contents.of(TYPE, dialect)) if kind == OP else 0
            # An umbrella in a folder that the C++ includes nothing from is for another use, such as Python's bindings.
            is_for_cxx = any(is_beside(contents.path, family) for family in self._included)
            return is_pure, is_for_cxx, len(contents.of(kind, dialect) & wanted), types, -len(contents.files)

        chosen = []
        while candidates := [contents for contents in candidates if contents.of(kind, dialect) & wanted]:
            # Of equals, the shortest name is the original: "Ops.td", and not "Ops copy.td".
            best = max(candidates, key=lambda contents: (merit(contents), -len(os.path.basename(contents.path))))
            candidates.remove(best)
            if self._is_accepted(best.path):
                chosen.append(best)
                wanted -= best.of(kind, dialect)
        return chosen

    def _add_own_records(self, contents: Contents, files: list[Contents]) -> None:
        path = contents.own and self._host(contents, files)
        if not path:
            return
        kinds = contents.own if path == contents.path else contents.own.difference(_INTERFACES)
        if "EnumInfo" in kinds:
            host = self._host_of_all_enums(contents, files) or path
            self._add_pair(host, "enum", _stems(host, "Enums"), [])
        for kind in ("Op", "Type", "Attr"):
            if f"{kind}Interface" in kinds:
                stems = [*_stems(path, "Interfaces", "Interface")[:1], *_stems(path, f"{kind}Interfaces")]
                self._add_pair(path, f"{kind.lower()}-interface", stems, [])
        if "DialectInterface" in kinds:
            self._add(path, [_stem(path), f"{_stem(path)}DialectInterface"], {"h": "gen-dialect-interface-decls"}, [])
        if "PassBase" in kinds:
            self._add(path, _stems(path, "Passes"), {"h": "gen-pass-decls"}, [])
        if "Pattern" in kinds:
            self._add(path, [_stem(path), f"{_stem(path)}Patterns"], {"cpp": "gen-rewriters"}, [])

    def _host(self, part: Contents, files: list[Contents]) -> str | None:
        """The file itself or, if it cannot stand alone, the smallest that includes it."""
        includers = [contents for contents in files if part.path in contents.files]
        includers.sort(key=lambda contents: (contents is not part, len(contents.files)))
        return next((contents.path for contents in includers if self._is_accepted(contents.path)), None)

    def _host_of_all_enums(self, part: Contents, files: list[Contents]) -> str | None:
        """If the C++ includes one header for the enums of a folder, the smallest file there that holds them all."""
        headers = [each for each in self._included if each.stem.endswith("Enums") and is_beside(part.path, each)]
        beside = [each for each in files if os.path.dirname(each.path) == os.path.dirname(part.path)]
        parts = {each.path for each in beside if "EnumInfo" in each.own}
        hosts = sorted((each for each in beside if parts <= each.files), key=lambda each: len(each.files))
        return next((each.path for each in hosts if len(headers) == 1 and self._is_accepted(each.path)), None)

    def _add_pair(self, path: str, family: str, stems: list[str], options: list[str]) -> None:
        self._add(path, stems, {extension: f"gen-{family}-{half}" for extension, half in _HALVES}, options)

    def _add(self, path: str, stems: list[str], generators: dict[str, str], options: list[str]) -> None:
        """Under the first of the stems that is free, in the folder by which C++ would include it."""
        target = self._targets.setdefault(path, ProposedTarget(path, self._layout.own_directories(path)))
        if any(output.generator in generators.values() and output.options == options for output in target.outputs):
            return
        root = next((each for each in self._layout.shared if path.startswith(each + os.sep)), self._root)
        folder = os.path.dirname(os.path.relpath(path, root))
        numbered = [f"{stems[0]}{number}" for number in range(2, len(self._names) + 3)]
        for stem in (*stems, *numbered):
            names = [os.path.join(folder, f"{stem}.{extension}.inc") for extension in generators]
            if self._names.isdisjoint(names):
                break
        self._names.update(names)
        target.outputs += [
            ProposedOutput(name, each, options) for name, each in zip(names, generators.values(), strict=True)
        ]

    def _take_included_names(self, files: list[Contents]) -> None:
        """Rename the outputs that the C++ includes, and move any other out of their way."""
        groups: dict[tuple[str, ...], list[ProposedOutput]] = {}
        for path, target in self._targets.items():
            for output in target.outputs:
                groups.setdefault((path, output.family, *output.options), []).append(output)
        passes = {contents.path: frozenset(map(str.upper, contents.passes)) for contents in files}
        offers = [
            Offer(path, kind, tuple(each.half for each in group), _split(group[0].name)[0], passes[path])
            for (path, kind, *_), group in groups.items()
        ]
        matched = match(offers, self._included)
        wanted = {name for names in matched.values() for name in names.values()}
        taken: set[str] = set()
        for number, group in enumerate(groups.values()):
            included = matched.get(number, {})
            for output in group:
                name = included.get(output.half)
                # A name with no folder may be included in several, and mean another file in each.
                if name is None or name in taken:
                    folder, (stem, suffix) = os.path.dirname(output.name), _split(name or output.name)
                    stems = (stem, *(f"{stem}{count}" for count in range(2, len(wanted) + len(taken) + 3)))
                    names = (os.path.join(folder, each + suffix) for each in stems)
                    name = next(each for each in names if each not in taken and each not in wanted)
                output.name = name
                taken.add(name)

    def _name_pass_groups(self) -> None:
        for path, target in self._targets.items():
            for output in target.outputs:
                if output.family == "pass" and (group := pass_group(path, output.name, self._registrations)):
                    output.options = [f"name={group}"]

    def _is_accepted(self, path: str) -> bool:
        if path not in self._errors:
            self._check(path)
        return not self._errors[path]

    def _check(self, path: str) -> None:
        job = self._job(path)
        checked = self._view.backends.of(job).check(job)
        self._errors[path] = _headline(checked.stderr, checked.status) if checked.status else ""

    def _drop_refused(self) -> None:
        def try_out(target: ProposedTarget) -> None:
            for output in list(target.outputs):
                job = self._job(target.input, output)
                made = self._view.backends.of(job).generate(job)
                if made.status:
                    target.dialect = ""
                    target.outputs.remove(output)
                    self._refusals.append(Refusal(target.input, output.generator, _headline(made.stderr, made.status)))

        for_each(list(self._targets.values()), try_out)

    def _job(self, path: str, output: ProposedOutput | None = None) -> Job:
        layout = self._layout
        return Job(
            tool=self._mlir.tblgen,
            # Like a build tree, this holds no .td file that could shadow an include.
            cwd=rules_path(),
            input=path,
            output=os.path.join(self._root, output.name if output else "unused"),
            generator=output.generator if output else "",
            include_dirs=[
                *layout.own_directories(path),
                *layout.shared,
                *self._mlir.include_dirs,
                rules_path("include"),
            ],
            defines=[],
            options=output.options if output else [],
        )


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".td")


def _split(name: str) -> tuple[str, str]:
    """The stem and the suffix of an output: Foo/Ops.h.inc gives Ops and .h.inc."""
    stem, *suffixes = os.path.basename(name).rsplit(".", 2)
    return stem, ".".join(["", *suffixes])


def _stems(path: str, role: str, *synonyms: str) -> list[str]:
    """CalcAttrs.td gives CalcAttrs for its attributes, and CalcEnums for its enums."""
    stem = _stem(path)
    fitting = [stem] if stem.endswith((role, *synonyms)) else []
    return [*fitting, _ROLE.sub("", stem) + role, stem + role]


def _headline(stderr: bytes, status: int) -> str:
    lines = [line for line in readable(stderr).splitlines() if "error" in line.lower()]
    return lines[0] if lines else f"exit status {status}"
