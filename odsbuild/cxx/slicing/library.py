"""What is known of one of LLVM's, MLIR's or the standard headers: its row.

Those headers count whole: every name in them is used, and any change to one compiles the files that read it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# In place of a name, for what may bear on any: a using-directive, a pragma, or text that is not understood.
ANY_NAME = "*"
# Among the types of an overload: a call must spell out its first template argument.
UNDEDUCED = "<>"


class LibraryRow:
    """What one visit to such a header holds. Each field is a set of words, as text."""

    __slots__ = (
        *("names", "called", "open_calls", "probes", "declared", "meanings", "overloads", "conversions"),
        *("classes", "convertible", "openings", "promised", "additions", "starters", "tested"),
        *("early_calls", "specialisations", "completions", "redeclared", "friends"),
    )

    def __init__(
        self,
        names: str = "",
        called: str = "",
        open_calls: str = "",
        probes: str = "",
        declared: str = "",
        meanings: str = "",
        overloads: str = "",
        conversions: str = "",
        classes: str = "",
        convertible: str = "",
        openings: str = "",
        promised: str = "",
        additions: str = "",
        starters: str = "",
        tested: str = "",
        early_calls: str = "",
        specialisations: str = "",
        completions: str = "",
        redeclared: str = "",
        friends: str = "",
    ) -> None:
        self.names = names
        # Those that it calls without a qualifier, and those of them that its templates call.
        self.called = called
        self.open_calls = open_calls
        # Those for which its templates test whether a call is valid.
        self.probes = probes
        # The functions and operators that its templates call as soon as they are used, and not at the end of the file.
        self.early_calls = early_calls
        # The full names of what it declares, and of those that it may give more meaning than another header has given.
        self.declared = declared
        self.meanings = meanings
        # The functions that it may add for the types of other files, `with_types`. An operator's name is its symbol.
        self.overloads = overloads
        # The functions that other types may reach by converting to its classes, each with the types that this takes.
        self.conversions = conversions
        # The classes that it defines, and those of them to which another type may convert.
        self.classes = classes
        self.convertible = convertible
        # The function templates that it declares but does not define: `llvm::f()`.
        self.promised = promised
        # The namespaces in which it has a using-directive, and its aliases for namespaces, each with what that opens.
        self.openings = openings
        # Other headers' templates that it specialises or gives a deduction guide, each `with_types`.
        self.specialisations = specialisations
        # Their classes to which it adds, and their function templates that it defines, named as above and `with_types`.
        self.additions = additions
        # The `completions_of` its declarations, each after its namespace.
        self.completions = completions
        # The members of their classes that it defines, `with_types` of the class, and what it only declares inline.
        self.redeclared = redeclared
        # What its classes may befriend, but for operators, which every file uses.
        self.friends = friends
        # The variables whose initialisers may run code.
        self.starters = starters
        # The macros that it tests, but for reserved ones.
        self.tested = tested


def union(fields: Iterable[str]) -> set[str]:
    """The words in all those fields."""
    return set(" ".join(fields).split())


def with_types(name: str, types: set[str]) -> str:
    """One word for a declaration and the types that it is for."""
    return ";".join([name, *sorted(types)])


def typed_names(field: str) -> list[tuple[str, list[str]]]:
    """The name and the types in each such word."""
    return [(name, types) for name, *types in (word.split(";") for word in field.split())]


def is_operator(name: str) -> bool:
    """Whether that name of an overload is an operator's."""
    return name in ("new", "delete", "co_await") or not name.isidentifier()


def has_namespace(declared: set[str], namespace: str) -> bool:
    """Whether it is among those full names. The global one never is."""
    return (namespace if "::" in namespace else f"::{namespace}") in declared


def is_found_by_argument(home: str, types: list[str], declared: set[str], classes: set[str]) -> bool:
    """Whether an argument may lead to an overload in `home` for those types, if the full names are `declared`."""
    if not types:
        return has_namespace(declared, home)
    return any(f"{home}::{name}" in declared for name in classes.intersection(types))
