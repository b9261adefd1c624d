"""A compile command, taken apart into what all the users of a base must share and what may differ between them."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.compiler.command import DIRECTORY_OPTIONS, with_values
from odsbuild.cxx.compiler.driver import LAYOUT_FLAGS
from odsbuild.cxx.inputs.origins import OWN, HeaderOrigins
from odsbuild.cxx.request import CompileRequest
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import digest_fields
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from odsbuild.cxx.store.bases import StoredBase

    class MacrosDocument(TypedDict):
        """A cache entry of the kind `macros`."""

        first: list[str]  # the -D and -U options of the family's first compile
        mentioned: list[str]  # the macros in any of its compiles' options that an outside header names


_KIND = "macros"
# Part of every key. Raise it when a base or a tally would be made or read differently.
_VERSION = "7"

_OPTIONS_OF_ONE_FILE = (*DIRECTORY_OPTIONS, "-D", "-U", "-include", "-imacros", "-x", "-frandom-seed=", *LAYOUT_FLAGS)
_PATH_VARIABLES = {"CPATH": "-I", "CPLUS_INCLUDE_PATH": "-isystem"}


class BaseFlags:
    """One compile's flags, as its bases see them. Compiles with the same `group` can share bases.

    Include directories and macros differ from one library of a project to the next, so a `family` ignores them. Its
    groups differ only in the macros that outside headers mention. If anything else matters, the fit test sees it.
    """

    def __init__(self, request: CompileRequest) -> None:
        command, toolchain = request.command, request.toolchain
        options = with_values(command.flags)
        self.shared = [word for words in options if not words[0].startswith(_OPTIONS_OF_ONE_FILE) for word in words]
        joined = list(map("".join, options))
        # The -D and -U options, each as one word.
        self.macros = [flag for flag in joined if flag.startswith(("-D", "-U"))]
        searched = [(name, flag[len(name) :]) for flag in joined for name in DIRECTORY_OPTIONS if flag.startswith(name)]
        named = [(option, each) for name, option in _PATH_VARIABLES.items() for each in _directories_in(name)]
        built_in = [each for each in toolchain.system_directories if all(each != other for _, other in named)]
        self.origins = HeaderOrigins(request.whole_source, request.state.root, searched + named, built_in)
        ordered = sorted(searched, key=lambda each: DIRECTORY_OPTIONS.index(each[0]))
        self.search_path = [*(directory for _, directory in ordered), *toolchain.system_directories]
        outside = [each for each in searched if self.origins.of_directory(each[1]) != OWN]
        self.outside_directories = [word for each in outside for word in each]
        self.source_directory = os.path.dirname(request.whole_source) or "."
        self.all_directories = [word for each in (("-iquote", self.source_directory), *searched) for word in each]
        is_relative = not all(map(os.path.isabs, [*self.outside_directories[1::2], *toolchain.system_directories]))
        place = [lasting_path() if is_relative else "", *map(lasting_path, self.origins.llvm_directories)]
        self.family = digest_fields(_VERSION, toolchain.identity, *place, "--", *self.shared)
        self._cache, self._compiler = request.cache, request.compiler
        self.group = ""
        self.shared_macros: list[str] = []
        self.find_group()

    @property
    def redefines_macro(self) -> bool:
        """Whether two -D options give one macro different values, of which the compiler warns in every file."""
        definitions = {flag for flag in self.macros if flag.startswith("-D")}
        return len(set(map(macro_named_by, definitions))) < len(definitions)

    def run_alone(self) -> Finished:
        """What the compiler says of these flags and an empty file."""
        key = digest_fields(self.family, "alone", *self.macros)
        if stored := self._cache.get(_KIND, key):
            return Finished(0, b"", stored["messages"].encode("latin-1"))
        finished = self._compiler.check([*self.shared, *self.macros, "-x", "c++", os.devnull])
        if not finished.status:
            self._cache.put(_KIND, key, {"messages": finished.stderr.decode("latin-1")})
        return finished

    def find_group(self) -> None:
        """Set `group` and `shared_macros`, by what is known so far of the macros that outside headers mention."""
        stored: MacrosDocument | None = self._cache.get(_KIND, self.family)
        self._take_macros(stored or {"first": self.macros, "mentioned": []})

    def learn_macros(self, headers: Callable[[], list[bytes]]) -> None:
        """Note which of the macros these outside headers mention, which may change the group."""
        stored: MacrosDocument | None = self._cache.get(_KIND, self.family)
        first, known = (stored["first"], set(stored["mentioned"])) if stored else (self.macros, set())
        unknown = set(map(macro_named_by, [*self.macros, *first])) - known
        fresh = _mentioned(unknown, headers()) if unknown else set()
        document: MacrosDocument = {"first": first, "mentioned": sorted(known | fresh)}
        if document != stored:
            self._cache.put(_KIND, self.family, document)
        self._take_macros(document)

    def macros_in(self, headers: list[bytes]) -> list[str]:
        """The options for the macros that these headers mention, and that no outside one is known to."""
        names = _mentioned(set(map(macro_named_by, set(self.macros).difference(self.shared_macros))), headers)
        return [flag for flag in self.macros if macro_named_by(flag) in names]

    def suit(self, base: StoredBase) -> bool:
        """Whether a base of the project's headers was made in this directory, and with macros that this compile has."""
        return not base.project or (
            base.project["directory"] == lasting_path() and set(base.project["macros"]) <= set(self.macros)
        )

    def _take_macros(self, document: MacrosDocument) -> None:
        self.shared_macros, usual = (
            [flag for flag in flags if macro_named_by(flag) in document["mentioned"]]
            for flags in (self.macros, document["first"])
        )
        # Finding that a header mentions a macro which every compile defines alike must not start a new group.
        unusual = [] if self.shared_macros == usual else ["--", *self.shared_macros]
        self.group = digest_fields(self.family, *document["first"], *unusual)


def macro_named_by(flag: str) -> str:
    """The macro in a -D or -U option."""
    return flag[2:].partition("=")[0].partition("(")[0]


def _directories_in(variable: str) -> list[str]:
    value = os.environ.get(variable)
    return [directory or "." for directory in value.split(os.pathsep)] if value else []


def _mentioned(names: set[str], texts: list[bytes]) -> set[str]:
    def is_in(name: bytes, text: bytes) -> bool:
        return name in text and re.search(rb"\b" + re.escape(name) + rb"\b", text) is not None

    return {name for name in names if any(is_in(os.fsencode(name), text) for text in texts)}
