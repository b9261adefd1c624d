"""What is known of one top-level statement without evaluating it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    StatementRow = tuple[str, str, int, str, str, str, str, str, str, str, int, str, str, str, str, int]

# Two of the leads that `record_values.py` describes: a value that may be a record, and the name of the record at hand.
ANY_RECORD = "*"
OWN_NAME = "NAME"

# Kinds that define exactly the name they spell. Any other may define names that only evaluation reveals.
PLAIN_KINDS = frozenset(("class", "def", "multiclass", "defvar", "deftype", "let"))


class Statement:
    """A top-level statement: its digest, and the names that it defines and uses.

    The lists of names are joined by spaces: most are never split, and they are stored as they stand.

    kind: a keyword. "def" is a plainly named one, "def*" any other, and "let" only the head of a `let ... in`.
    digest: of its tokens, and those of every `let` around it.
    layout: of the line of each token, counted from the first.
    classes: the classes and multiclasses that it defines, at any depth.
    uses: every identifier in it.
    derives: the classes and multiclasses that its named records derive from.
    instantiates: those that its nameless records derive from, inline ones included.
    looks_up: the classes whose records it can reach by a computed name.
    hazards: 1 if it may turn a record into text whatever the other statements say, or else 0.
    seeks: the classes that it looks up by a name that could be an anonymous record's. After `=`, a field that is
        given in place of a name, so that all is well if it is a record.
    spells: the other leads of the values that it turns into text.
    holds: its fields that hold records and, each with `=` and a lead, the variables that later statements may see.
    sets: the fields that it only assigns to, and never reads.
    polls: 1 if it asks which records there are so far, with `!exists` or `!instances`, or else 0.
    """

    def __init__(
        self,
        kind: str,
        name: str,
        line: int,
        digest: str,
        layout: str = "",
        classes: str = "",
        uses: str = "",
        derives: str = "",
        instantiates: str = "",
        looks_up: str = "",
        hazards: int = 0,
        seeks: str = "",
        spells: str = "",
        holds: str = "",
        sets: str = "",
        polls: int = 0,
    ) -> None:
        self.kind = kind
        self.name = name
        self.line = line
        self.digest = digest
        self.layout = layout
        self.classes = classes
        self.uses = uses
        self.derives = derives
        self.instantiates = instantiates
        self.looks_up = looks_up
        self.hazards = hazards
        self.seeks = seeks
        self.spells = spells
        self.holds = holds
        self.sets = sets
        self.polls = polls
        # Every unit that includes the statement asks for these.
        self.makes = f"{derives} {instantiates}".split()

    def as_row(self) -> StatementRow:
        """The stored form, from which `Statement(*row)` makes it again. A change needs a new version of the index."""
        return (
            self.kind,
            self.name,
            self.line,
            self.digest,
            self.layout,
            self.classes,
            self.uses,
            self.derives,
            self.instantiates,
            self.looks_up,
            self.hazards,
            self.seeks,
            self.spells,
            self.holds,
            self.sets,
            self.polls,
        )

    @property
    def title(self) -> str:
        """What to call it in a report."""
        if self.kind in PLAIN_KINDS and self.name:
            return self.name
        return f"{self.kind.rstrip('*')} {self.name}".rstrip()
