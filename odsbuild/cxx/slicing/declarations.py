"""What one file declares, as far as a skip needs to know. A cache entry of the kind `declarations` holds it."""

from __future__ import annotations

from odsbuild.cxx.slicing.library import typed_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # An #include's line, its namespace, how many braces are open there, and the declaration that it is inside, or -1.
    IncludeRow = tuple[int, str, int, int]


# Part of every key. Raise it when a file would be read, sliced or judged differently.
VERSION = "20"

# The roles of a declaration. A FUNCTION is a free one, and a MEMBER is a member function that only its name reaches.
TYPE, FORWARD, FUNCTION, MEMBER, NAMESPACE, INCLUDE, OTHER = "type", "forward", "function", "member", "ns", "#", "other"
# A using-directive, a namespace alias or an inline namespace.
OPENING = "opening"
# A pragma, or text that is not understood. It may act on all that follows.
OPAQUE = "opaque"
# Its flags. The users of a transparent one see into its body, as with a template or a constexpr function.
IS_TEMPLATE, IS_SPECIALISATION, IS_TRANSPARENT, IS_PROTOTYPE, IS_ANONYMOUS, IS_ENUM = 1, 2, 4, 8, 16, 32
# A class or variable that may test what comes before it: by `decltype` or the like, or by a member of its argument.
IS_PROBING = 64
# An alias that takes no member of a type.
IS_PLAIN_ALIAS = 128
# A function that is only declared. A prototype is such a one, or such a class, with no code or member of a template.
IS_BODILESS = 256
# A variable, or a function that is not inline. An object may hold it, and all that it calls, though nothing uses it.
MAY_BE_EMITTED = 512
# One with `extern "C"`, which is the same function in every namespace.
IS_UNMANGLED = 1024
# A class that is declared with `class`, of which Clang warns if another declaration has `struct`.
IS_CLASS = 2048
# A hand-written class with a constructor that a call may use unasked, on a value of another type.
IS_CONVERTIBLE = 4096
# A prototype that surely completes no type: it has no template arguments, no expression and no member of a type.
IS_IDLE = 8192
# One that may declare something inline without defining it: itself, or a friend.
PROMISES_INLINE = 16384
# A variable of a built-in type whose value is a literal.
IS_LITERAL = 32768
# Among a file's names, this stands for all the members of the class that follows it, or by itself of every template.
ALL_MEMBERS = "*"
# As a default argument, one of these puts the caller's place in the object, with no trace in the caller's text.
CALLER_LOCATIONS = {"__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location"}


class Declaration:
    """One declaration, after preprocessing. Its sets of names are held as text, with spaces between the names."""

    __slots__ = (
        *("subject", "namespace", "name", "role", "flags", "triggers", "owner", "uses", "bound", "signature"),
        *("digest", "interface", "first_line", "last_line", "place", "assertions", "operands", "taken", "symbol"),
        *("macros", "completions", "qualifiers", "open_calls", "early_calls", "form"),
    )

    def __init__(
        self,
        subject: str = "",
        namespace: str = "",
        name: str = "",
        role: str = OTHER,
        flags: int = 0,
        triggers: list[str] | None = None,
        owner: str = "",
        uses: str = "",
        bound: str = "",
        signature: str = "",
        digest: str = "",
        interface: str = "",
        first_line: int = 0,
        last_line: int = 0,
        place: str = "",
        assertions: str = "",
        operands: str = "",
        taken: str = "",
        symbol: str = "",
        macros: str = "",
        completions: str = "",
        qualifiers: str = "",
        open_calls: str = "",
        early_calls: str = "",
        form: str = "",
    ) -> None:
        # What reports call it: its full name, or in a generated file the op, type or pass that it is part of.
        self.subject = subject
        # Within the file, which may itself be included in a namespace.
        self.namespace = namespace
        self.name = name
        self.role = role
        self.flags = flags
        # Any of these names reaches it. With None, it is always reached.
        self.triggers = triggers
        # The class of a member, which must be reached too.
        self.owner = owner
        # Its names, those that cannot mean a free function, and those outside its body. `uses` starts with `bound`.
        self.uses = uses
        self.bound = bound
        self.signature = signature
        # Of its tokens, and of those that its users can tell. Neither covers the location in an assertion.
        self.digest = digest
        self.interface = interface
        self.first_line = first_line
        self.last_line = last_line
        # A digest of where it stands, to the column. And the locations in its assertions.
        self.place = place
        self.assertions = assertions
        # The types that it is for: those of the parameters that a call must pass, or a specialisation's arguments.
        self.operands = operands
        # Those that a function takes as they are. A pointer to one, or a template of one, can be made of other values.
        self.taken = taken
        # That of an operator, such as `<<`.
        self.symbol = symbol
        # A digest of its lines that call a macro, as they are written, if it has a body.
        self.macros = macros
        # Its `completions_of`.
        self.completions = completions
        # The classes and namespaces that qualify its name, and perhaps more.
        self.qualifiers = qualifiers
        # What it calls if it is a template, or the templates in it do. Both are as in a LibraryRow.
        self.open_calls = open_calls
        self.early_calls = early_calls
        # A function's `form_of`.
        self.form = form

    @property
    def has_code(self) -> bool:
        """Whether it does more than to declare a name."""
        return self.role not in (NAMESPACE, INCLUDE) and not self.flags & IS_PROTOTYPE

    def names(self) -> set[str]:
        """Those that it declares, and perhaps more."""
        completed = (name for name, owner in typed_names(self.completions) if not owner)
        return {self.name, *(self.triggers or ()), *completed}

    def free_names(self) -> set[str]:
        return set(self.uses[len(self.bound) :].split())

    def set_uses(self, names: set[str], bound: set[str]) -> None:
        self.bound = " ".join(names & bound)
        self.uses = " ".join([self.bound, *(names - bound)]).lstrip()


class DeclarationList:
    """The declarations of one visit to a file, in order."""

    def __init__(self) -> None:
        self.declarations: list[Declaration] = []
        self.includes: list[IncludeRow] = []
        # The names in all the declarations.
        self.uses = ""
        # A digest of all in it that the compiler may accept, refuse or warn of.
        self.fact = ""
        # Why some of it counts for every file.
        self.obstacle = ""
        # False if it may leave a brace open, and so change what the text after it means.
        self.is_balanced = True
        # Whether it may have expanded __LINE__ outside an assertion.
        self.holds_line = False
        # Whether a pragma in it may act on macros or comments, of which the preprocessor's output has no trace.
        self.has_hidden_pragmas = False
        # Whether it may have a function inlined with no optimiser, or give one's symbol another name.
        self.may_hide_bodies = False
        self.has_assembly = False
        # The names in its friend declarations.
        self.friends = ""
        # Those in its pragmas, where the preprocessor's output leaves macros as they are.
        self.pragma_names = ""
        # A digest of what else in a hand-written file bears on the preprocessor, in any branch.
        self.directives = ""

    def to_json(self) -> dict[str, Any]:
        rows = [[getattr(each, field) for field in Declaration.__slots__] for each in self.declarations]
        return vars(self) | {"declarations": rows}

    @staticmethod
    def from_json(document: dict[str, Any]) -> DeclarationList:
        listed = DeclarationList()
        vars(listed).update(document, declarations=[Declaration(*row) for row in document["declarations"]])
        return listed
