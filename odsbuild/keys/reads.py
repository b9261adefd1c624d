"""What a generator reads, and the table of it in rules/generators.json."""

from __future__ import annotations

from odsbuild.support import quickjson
from odsbuild.support.resources import rules_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Reads:
    """What a generator reads.

    classes: it goes through every record of these. names: it looks these up by name.
    main_file: it tells the input from what the input includes. lines: it prints where records are.
    """

    __slots__ = ("classes", "lines", "main_file", "names")

    def __init__(
        self, classes: Iterable[str], names: Iterable[str] = (), *, main_file: bool = False, lines: bool = False
    ) -> None:
        self.classes = tuple(classes)
        self.names = tuple(names)
        self.main_file = main_file
        self.lines = lines

    def __repr__(self) -> str:
        """This text is part of every record key."""
        return f"Reads({self.classes}, {self.names}, main_file={self.main_file}, lines={self.lines})"


class GeneratorTable:
    """What is known of mlir-tblgen's generators. docs/architecture.md explains each field."""

    def __init__(self) -> None:
        with open(rules_path("generators.json"), "rb") as file:
            table = quickjson.loads(file.read())
        self.tool: str = table["tool"]
        self.versions: list[int] = table["versions"]
        self.front_end_check: str = table["front_end_check"]
        self.front_end_options: list[str] = table["front_end_options"]
        self.generator_options: list[str] = table["generator_options"]
        self.keeps_anonymous_names_whole: str = table["keeps_anonymous_names_whole"]
        self.docs_link_input_from: str = table["docs_link_input_from"]
        self.named_by_number: list[str] = table["named_by_number"]
        self.generators = {name: Reads(**fields) for name, fields in table["generators"].items()}


TABLE = GeneratorTable()
