"""What a generator reads, and the table of it in rules/generators.json."""

from __future__ import annotations

from odsbuild.support import quickjson
from odsbuild.support.hashing import digest_fields
from odsbuild.support.resources import rules_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypedDict

    class ReadsDocument(TypedDict):
        """Reads as they are stored."""

        classes: list[str]
        names: list[str]
        main_file: bool
        lines: bool
        paths: bool


class Reads:
    """What a generator reads.

    classes: it goes through every record of these. names: it looks these up by name.
    main_file: it tells the input from what the input includes. lines: it prints where records are.
    paths: it prints their files' paths in full, as well.
    doubts: names in the tool's code that nothing explains. It may read a class or a record of such a name too.
    """

    __slots__ = ("_text", "classes", "doubts", "lines", "main_file", "names", "paths")

    def __init__(
        self,
        classes: Iterable[str],
        names: Iterable[str] = (),
        *,
        main_file: bool = False,
        lines: bool = False,
        paths: bool = False,
        doubts: Iterable[str] = (),
    ) -> None:
        self.classes = tuple(classes)
        self.names = tuple(names)
        self.main_file = main_file
        self.lines = lines or paths
        self.paths = paths
        self.doubts = tuple(doubts)
        self._text = ""

    def __or__(self, other: Reads) -> Reads:
        return Reads(
            dict.fromkeys(self.classes + other.classes),
            dict.fromkeys(self.names + other.names),
            main_file=self.main_file or other.main_file,
            lines=self.lines or other.lines,
            paths=self.paths or other.paths,
            doubts=self.doubts or other.doubts,
        )

    def beyond(self, other: Reads) -> str:
        """What this has and the other lacks, in words."""
        parts = [f"the class {name}" for name in self.classes if name not in other.classes]
        parts += [f"the name {name}" for name in self.names if name not in other.names]
        parts += [f'"{flag}": true' for flag in ("main_file", "lines") if getattr(self, flag) > getattr(other, flag)]
        return ", ".join(parts)

    def as_document(self) -> ReadsDocument:
        return {
            "classes": [*self.classes],
            "names": [*self.names],
            "main_file": self.main_file,
            "lines": self.lines,
            "paths": self.paths,
        }

    def __repr__(self) -> str:
        """This text is part of every record key."""
        if not self._text:
            more = ", paths=True" * self.paths + (f", doubts={digest_fields(*self.doubts)}" if self.doubts else "")
            self._text = f"Reads({self.classes}, {self.names}, main_file={self.main_file}, lines={self.lines}{more})"
        return self._text


class GeneratorTable:
    """What is known of mlir-tblgen's generators. docs/keys.md explains each field."""

    def __init__(self) -> None:
        with open(rules_path("generators.json"), "rb") as file:
            table = quickjson.loads(file.read())
        self.tool: str = table["tool"]
        self.oldest_version: int = table["oldest_version"]
        self.front_end_checks: list[str] = table["front_end_checks"]
        self.front_end_options: list[str] = table["front_end_options"]
        self.generator_options: list[str] = table["generator_options"]
        self._stock_tools: dict[str, list[str]] = table["stock_tools"]
        self.pasting_classes: list[str] = table["pasting_classes"]
        self.pasted_fields: list[str] = table["pasted_fields"]
        self.docs_link_input_from: str = table["docs_link_input_from"]
        self.named_by_number: list[str] = table["named_by_number"]
        self.generators = {name: Reads(**fields) for name, fields in table["generators"].items()}
        self._differences = table["differences"]

    def describes(self, tool: str, version: int) -> bool:
        return tool == self.tool and version >= self.oldest_version

    def is_stock(self, tool: str, generators: list[str]) -> bool:
        """Whether a program with this name and these generators is one of LLVM's."""
        return tool in self._stock_tools and set(generators).issuperset(self._stock_tools[tool])

    def generators_of(self, version: int) -> dict[str, Reads]:
        """`generators`, with what they also read in one version of LLVM."""
        generators = dict(self.generators)
        for difference in self._differences:
            if difference.get("from", version) <= version <= difference.get("to", version):
                for name in difference["generators"]:
                    generators[name] |= Reads(**difference["also_read"])
        return generators


TABLE = GeneratorTable()
