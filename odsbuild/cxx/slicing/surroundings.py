"""Decides whether a check of an edited header speaks for one file.

The check compiles the header by itself. The file has read all that the check did, and more. Its extra text must be
unable to give the edited declarations another meaning: it may not be found by their names, nor by what they
instantiate. LLVM's, MLIR's and the standard headers are not read by declaration, so for them this goes by their rows.
"""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.extra_libraries import ExtraLibraries
from odsbuild.cxx.slicing.leads import TAKES, leads_in
from odsbuild.cxx.slicing.library import ANY_NAME, union
from odsbuild.cxx.slicing.names import (
    bare_names,
    called_names,
    called_with_braces,
    has_prototype,
    implied_code,
    opened_names,
    qualified_names,
    symbols_in,
    without_declarators,
)
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION, ATTRIBUTES
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, WRITTEN
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import OPERATOR, without_member_names
from odsbuild.cxx.text.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # The visit of an extra declaration, its namespace, and whether it comes ahead of the edited header's end.
    _Extra = tuple[int, Declaration, str, bool]

# The parameter is one of a prototype.
_PARAMETER_OR_STRING = regex(
    r"\b\w++\s*+(?:&\s*+\w*+|\*\s*+\w++)\s*+(?=[,)](?>(?:[^;{]++|\{\})*);)|\"(?>(?:[^\"\\\n]|\\.)*)\""
)
_COMPARISONS = ("==", "!=", "<", "<=>")


class Surroundings:
    """What a file has around the visit `number` of an edit, beyond the context in which that was checked.

    `before` has the facts that the check had read by the end of that header, and `checked` has them all. With a
    `source_line`, it had the source file's own text up to there.
    """

    def __init__(self, edit: Edit, number: int, before: set[str], checked: set[str], source_line: int) -> None:
        self._edit = edit
        self._unit = edit.new
        self._number = number
        self._before = before
        self._checked = checked
        self._source_line = source_line
        self._affected = set(edit.affected.get(number, ()))
        self._changes = edit.unused_changes.get(number, [])

    def doubt(self) -> str:
        """Why the edit may mean something else in this file, or nothing."""
        unit = self._unit
        if not self._before.issubset(visit.fact for visit in unit.visits[: unit.visits[self._number].end]):
            return "this file reads its headers in another order"
        for number, each, _, is_ahead in self._extras:
            if is_ahead and each.role == roles.OPAQUE:
                return f"{self._place(number, each)} may act on it"
        if not self._affected:
            return ""
        # Such a one would pass for a text that the check had read.
        edited = unit.visits[self._number]
        if twin := next((each for each in unit.visits if each.fact == edited.fact and each.path != edited.path), None):
            return f"{twin.path} declares the same"
        for number, each, _, _ in self._extras:
            is_unread = each.role == roles.OPAQUE and each.uses and each.name != "_Pragma"
            if is_unread and not (unit.visits[number].kind == GENERATED or unit.visits[number].is_fragment):
                return f"{self._place(number, each)} is not understood"
        for each in self._affected.intersection(unit.listed(self._number).declarations):
            code = unit.code_of(self._number, each) if each.role in (roles.FUNCTION, roles.MEMBER) else ""
            if has_prototype(code[code.find("{") :]):
                return f"{self._place(self._number, each)} may declare what another file does"
        found = self._captured_name() or self._found_by_instantiation() or self._shared_template() or self._finished()
        if self._has_code:
            found = found or self._completed_class() or self._added_by_library()
        return found

    @cached_property
    def _extras(self) -> list[_Extra]:
        unit = self._unit
        chain = unit.ancestors(self._number)
        # The includers on the way here are only read up to these lines.
        lines = {parent: unit.include_of(child)[0] for child, parent in pairwise(chain)}
        extras = []
        for number in unit.tracked():
            visit = unit.visits[number]
            is_early = number < unit.visits[self._number].end
            if visit.kind == SOURCE or visit.fact not in (self._before if is_early else self._checked):
                end = lines.get(number, 1e9) if is_early else -1
                extras += [
                    (number, each, unit.namespace_of(number, each), each.first_line <= end)
                    for each in unit.listed(number).declarations
                    if number or each.first_line > self._source_line
                ]
        return extras

    @cached_property
    def _known(self) -> list[tuple[int, Declaration]]:
        """The tracked declarations that the check had too."""
        unit, extra = self._unit, {each for _, each, _, _ in self._extras}
        everything = ((number, each) for number in unit.tracked() for each in unit.listed(number).declarations)
        return [(number, each) for number, each in everything if each not in extra]

    @cached_property
    def _libraries(self) -> ExtraLibraries:
        return ExtraLibraries(self._unit, self._number, self._before, self._checked)

    @cached_property
    def _text(self) -> str:
        """The edit's code. A changed line can give another meaning to the rest of its declaration."""
        unit, present = self._unit, set(self._unit.listed(self._number).declarations)
        whole = (each for each in self._changes if each in present)
        text = "\n".join([self._edit.changed_text(self._number), *(unit.code_of(self._number, each) for each in whole)])
        return f"{text}\n;{implied_code(text)}"

    @cached_property
    def _has_code(self) -> bool:
        return not all(each.flags & roles.IS_PROTOTYPE for each in self._affected)

    def _captured_name(self) -> str:
        """Whether a name in the edit may find an extra declaration ahead of it."""
        unit, text = self._unit, f";{self._text}"
        own = {name for each in self._affected if not each.owner for name in (each.name, *(each.triggers or ()))}
        bare, called, qualified = (bare_names(text) | own) - {OPERATOR, ""}, called_names(text), qualified_names(text)
        last_names = {spelling.rpartition("::")[2] for spelling in qualified}
        enclosing = {scope for each in self._affected for scope in _outwards(unit.namespace_of(self._number, each))}
        opened = self._opened(enclosing)

        def is_visible(namespace: str) -> bool:
            return namespace in enclosing or namespace.rpartition("::")[2] in opened

        def is_named(namespace: str, name: str) -> bool:
            if name == ANY_NAME:
                return is_visible(namespace) or f"{namespace.rpartition('::')[2]}::" in text
            if name not in last_names:
                return name in bare and is_visible(namespace)
            spellings = {f"::{namespace}::{name}"}
            for outer in filter(is_visible, _outwards(namespace)):
                rest = f"{namespace}::{name}"[len(outer) :]
                # Only a directive brings another namespace's names into the global one.
                is_global = not outer or outer.rpartition("::")[2] in opened
                spellings.update([rest.removeprefix("::"), *[rest] * is_global])
            is_aliased = namespace.rpartition("::")[2] in opened
            return is_aliased or not qualified.isdisjoint(spellings) or (name in bare and is_visible(namespace))

        known, extra = self._libraries.known_names, self._libraries.names_ahead
        affected: dict[str, list[Declaration]] = {}
        for each in self._affected:
            affected.setdefault(f"{unit.namespace_of(self._number, each)}::{each.name}", []).append(each)
        known = known | {f"{unit.namespace_of(number, each)}::{each.name}" for number, each in self._known}
        for full_name in sorted(extra - known):
            namespace, _, name = full_name.rpartition("::")
            if name in bare and is_visible(namespace):
                return f"this file also has {full_name.removeprefix('::')}"
        for full_name in sorted(self._libraries.meanings_ahead):
            namespace, _, name = full_name.rpartition("::")
            if name in called or is_named(namespace, name):
                return f"this file has more of {full_name.removeprefix('::')}"
        for number, each, namespace, is_ahead in self._extras:
            full_name = f"{namespace}::{each.name}"
            is_repeated = each.role in (roles.FORWARD, roles.NAMESPACE) and full_name in known
            is_repeated = is_repeated and ATTRIBUTES.isdisjoint(each.uses.split())
            is_repeated = is_repeated and (each.role == roles.NAMESPACE or "=" not in unit.code_of(number, each))
            is_repeated = is_repeated and all(_agree(each, other) for other in affected.get(full_name, ()))
            if not is_ahead or is_repeated or each.owner or each.flags & roles.IS_SPECIALISATION:
                continue
            # One with no name of its own, such as `int a, b;`, may declare any that it holds.
            names = [each.name, *(each.triggers or ())] if each.name or each.role != roles.OTHER else each.uses.split()
            if each.role == roles.TYPE and (friends := self._unit.listed(number).friends):
                # It may be the first to declare its friends.
                names.extend(own.intersection(friends.split(), each.uses.split()))
            if (
                (each.role == roles.OPENING and not each.name and is_named(namespace, ANY_NAME))
                or (each.role == roles.FUNCTION and each.name in called and self._may_be_found(each, namespace))
                or (each.symbol and each.symbol in text and namespace in enclosing and self._hides(each, namespace))
                or (each.flags & roles.IS_UNMANGLED and each.name in own)
                or any(is_named(namespace, name) for name in names)
            ):
                return f"{self._place(number, each)} may give one of its names another meaning"
        return ""

    def _opened(self, enclosing: set[str]) -> set[str]:
        """The namespaces that a directive or an alias may show to the edit, which stands in the `enclosing` ones."""
        opened = union(each.uses for _, each in self._known if each.role == roles.OPENING) | opened_names(self._text)
        spelled, count = words(self._text), -1
        while count < (count := len(opened)):
            for home, names in self._libraries.known_openings:
                last = home.rpartition("::")[2]
                if home in enclosing or last in opened or last in spelled:
                    opened.update(names)
        return opened

    def _hides(self, operator: Declaration, namespace: str) -> bool:
        """Whether it is nearer than all that the check had of its kind, of which one may be for another's types."""
        namespace_of, scopes = self._unit.namespace_of, set(_outwards(namespace))
        alike = [(namespace_of(at, each), each) for at, each in self._known if each.symbol == operator.symbol]
        types = {(namespace_of(at, each), each.name) for at, each in self._known if each.role == roles.TYPE}
        return all(home != namespace for home, _ in alike) and any(
            home in scopes and types.isdisjoint((home, name) for name in each.taken.split()) for home, each in alike
        )

    def _found_by_instantiation(self) -> str:
        """Whether a template that the edit instantiates may find an extra declaration that the edit does not name."""
        unit, library = self._unit, self._edit.reach.library
        names, free, reached = self._closure
        incomplete = self._libraries.known_names | {
            f"{unit.namespace_of(number, each)}::{each.name}"
            for number, each in reached
            if each.role == roles.FORWARD or each.flags & roles.IS_BODILESS
        }
        reached_types = {each.name for _, each in reached if each.role == roles.TYPE}
        # A definition only shows where the edit's code or a hand-written template names it, or an alias for it.
        instantiated = (words(self._text) | free) - {OPERATOR} if self._has_code else set()
        for _, each in reached:
            if each.role == roles.OTHER and each.name in instantiated:
                instantiated.update(each.uses.split())
        for number, each, namespace, is_ahead in self._extras:
            # A generated specialisation or operator is for a type of its own header.
            is_for_own_type = self._unit.visits[number].kind == GENERATED and each.name not in (
                each.triggers or [each.name]
            )
            if is_for_own_type or each.role in (roles.MEMBER, roles.FORWARD):
                continue
            if each.flags & roles.IS_SPECIALISATION:
                is_found = (each.name in names or each.name in library.names) and self._is_possible(each)
            else:
                # It may complete what the check only had declared, or define a member of a template.
                is_general = each.role == roles.TYPE or each.flags & roles.IS_TEMPLATE
                is_found = bool(is_general) and each.name in instantiated and f"{namespace}::{each.name}" in incomplete
                if is_general and each.role == roles.OTHER:
                    is_found |= each.name in names and self._has_code and self._is_possible(each)
                elif each.role == roles.OTHER and self._has_code:
                    # A deduction guide, or a member of a private class, of which GCC warns once nothing uses it.
                    is_found |= each.name in free and each.name in reached_types
                    is_found |= (
                        each.name in instantiated
                        and bool(each.flags & roles.IS_ANONYMOUS)
                        and _owner_of(each) in reached_types
                    )
            # Below the edit, a function is only found by a call in a template, and not in an anonymous namespace.
            if each.role == roles.FUNCTION and self._has_code and (is_ahead or not each.flags & roles.IS_ANONYMOUS):
                is_called = each.name in free or each.name in library.open_calls or each.name == OPERATOR
                is_found |= is_called and self._may_be_found(each, namespace)
                is_found |= is_ahead and each.name in free and self._is_possible(each)
                # Clang refuses a label on a function that has been used.
                is_found |= each.name in instantiated and unit.listed(number).has_assembly
            if is_found:
                return f"what it instantiates may find {self._place(number, each)}"
        return ""

    def _added_by_library(self) -> str:
        """Whether the edit's code may use a function or a part of a template from an extra library header."""
        spaces = {scope for namespace in self._associated for scope in _outwards(namespace)}
        found = self._libraries.find(self._open_text, self._handled, spaces, self._foreign_types | self._extra_classes)
        return found and f"it may find {found}"

    def _completed_class(self) -> str:
        """Whether the edit's code may handle a class that the check only had declared."""
        defined = self._libraries.known_classes.union(each.name for _, each in self._known if each.role == roles.TYPE)
        if not (classes := self._extra_classes - defined):
            return ""
        visits = self._unit.visits
        known = [visit for visit in visits[1:] if visit.fact in self._before] + visits[: bool(self._source_line)]
        # A library's macro may declare one, which its text does not show.
        leads = {name: {name} for name in classes & {each.rpartition("::")[2] for each in self._libraries.known_names}}
        leads |= leads_in(self._unit.store, known, classes)
        names = self._handled | symbols_in(self._open_text)
        convertible = {each.name for _, each, _, _ in self._extras if each.flags & roles.IS_CONVERTIBLE}
        for name, found in sorted(leads.items()):
            callees = names if name in convertible or name in self._libraries.convertible else self._called_with_braces
            if found & names or any(TAKES + each in found for each in callees):
                return f"this file also has the definition of {name}"
        return ""

    @cached_property
    def _handled(self) -> set[str]:
        """The names in the edit's code."""
        # In an edited class, most functions are only declared.
        names = words(_PARAMETER_OR_STRING.sub(" ", without_declarators(self._open_text)))
        return names | union(
            each.uses for each in self._affected if each.role != roles.TYPE and not each.flags & roles.IS_BODILESS
        )

    @cached_property
    def _extra_classes(self) -> set[str]:
        types = (each for _, each, _, _ in self._extras if each.role == roles.TYPE)
        return self._libraries.classes.union(each.name for each in types if not each.flags & roles.IS_SPECIALISATION)

    def _may_be_found(self, function: Declaration, namespace: str) -> bool:
        """Whether a call may find it through the namespaces of arguments that come from the edit."""
        is_associated = namespace in self._associated or self._edit.reach.library.owns(namespace)
        return is_associated and self._is_possible(function)

    def _is_possible(self, each: Declaration) -> bool:
        """Whether the edit may come by all the types that it is for."""
        if self._foreign_types.isdisjoint({*each.operands.split(), _owner_of(each)} - {each.name}):
            return True
        if each.role != roles.FUNCTION or each.flags & roles.IS_SPECIALISATION:
            return False
        # A function may take values that convert to them. The library's templates compare any values that they get.
        may_convert = self._closed_types.isdisjoint(each.taken.split()) or each.name in self._called_with_braces
        return may_convert and (not each.symbol or each.symbol in _COMPARISONS or each.symbol in self._open_text)

    @cached_property
    def _open_text(self) -> str:
        """The code that the edit has compiled: its own, and that of the hand-written templates which it leads to."""
        unit, templates = self._unit, (pair for pair in self._closure[2] if pair[1].flags & roles.IS_TEMPLATE)
        written = (unit.code_of(at, each) for at, each in templates if unit.visits[at].kind != GENERATED)
        text = "\n".join(written)
        return f"{self._text}\n{text}\n;{implied_code(text)}"

    @cached_property
    def _called_with_braces(self) -> set[str]:
        return called_with_braces(self._open_text)

    @cached_property
    def _closed_types(self) -> set[str]:
        """The foreign types to which nothing of the edit converts. Those of a library may have any constructor."""
        everything = [*(each for _, each in self._known), *(each for _, each, _, _ in self._extras)]
        types = [each for each in everything if each.role == roles.TYPE and ANY_CONVERSION not in self._closure[0]]
        convertible = {each.name for each in types if each.flags & roles.IS_CONVERTIBLE}
        return self._foreign_types.intersection(each.name for each in types) - convertible

    @cached_property
    def _associated(self) -> set[str]:
        namespace_of = self._unit.namespace_of
        reached = [*self._closure[2], *((self._number, each) for each in self._affected)]
        return {namespace_of(number, each) for number, each in reached if each.role != roles.NAMESPACE}

    @cached_property
    def _foreign_types(self) -> set[str]:
        """The types of which no value can come from the edit."""
        library, known = self._edit.reach.library, self._libraries.known_names
        foreign = {each.name for _, each in self._known if each.role == roles.TYPE} - library.names
        foreign.update(each.name for _, each, _, _ in self._extras if each.role == roles.TYPE)
        foreign.update(name.rpartition("::")[2] for name in library.declared - known if _is_type(name))
        foreign -= {each.name for _, each in self._closure[2]} | {name.rpartition("::")[2] for name in known}
        foreign -= {each.name for each in self._affected}
        # An alias stands for the types in it, unless it computes another from them.
        for _, each, _, _ in self._extras:
            if each.flags & roles.IS_PLAIN_ALIAS and not foreign.isdisjoint(set(each.uses.split()) - {each.name}):
                foreign.add(each.name)
        return foreign

    def _shared_template(self) -> str:
        """Whether the edit may be the first to instantiate a hand-written template that the file uses.

        The first instantiation fixes the answers that a class or a variable gives, and defines a class's friends.
        """
        edit = self._edit
        changes = self._changes
        if all(each.flags & roles.IS_IDLE for each in changes):
            return ""
        names, fresh = set[str](), words(without_member_names(self._text)) - {each.owner for each in changes}
        written = [
            (number, each) for number, each in self._known if self._unit.visits[number].kind in (WRITTEN, SOURCE)
        ]
        while fresh:
            names |= fresh
            named = [pair for pair in written if pair[1].name in fresh and pair[1].role != roles.MEMBER]
            for number, each in named:
                is_stateful = each.flags & roles.IS_TEMPLATE and each.role in (roles.TYPE, roles.OTHER)
                if is_stateful and edit.reach.has(number, each) and _gives_answers(each):
                    return f"it may be the first to instantiate {each.subject}, which this file uses"
            fresh = {name for _, each in named for name in each.free_names()} - names
        return ""

    def _finished(self) -> str:
        """Whether an extra definition may be the last that Clang needs to warn of an edited class's unused field."""
        owners = {each.owner for each in self._changes} - {""}
        friends = set(self._unit.listed(self._number).friends.split())
        for number, each, _, _ in self._extras if owners else ():
            if each.role != roles.FORWARD and not each.flags & roles.IS_BODILESS:
                prefix = "" if each.name in friends else roles.ALL_MEMBERS
                if any(f" {prefix}{owner} " in f" {each.uses} " for owner in owners):
                    return f"{self._place(number, each)} may complete its class"
        return ""

    @cached_property
    def _closure(self) -> tuple[set[str], set[str], list[tuple[int, Declaration]]]:
        """The names that the affected declarations lead to, the free ones of those in templates, and what they name."""
        by_trigger: dict[str, list[tuple[int, Declaration]]] = {}
        for number, each in self._known:
            for name in each.triggers or [each.name]:
                by_trigger.setdefault(name, []).append((number, each))
        names: set[str] = set()
        free: set[str] = set()
        reached: dict[Declaration, int] = {}
        pending = [*self._affected, _implied_by(self._text)]
        while pending:
            each = pending.pop()
            # The body of any other function was compiled where it stands, and the edit adds nothing to that.
            is_open = each.flags & roles.IS_TRANSPARENT or each in self._affected
            fresh = set((each.uses if is_open else each.signature).split()) - names
            names |= fresh
            if each.flags & roles.IS_TEMPLATE and self._unit.visits[reached.get(each, 0)].kind in (WRITTEN, SOURCE):
                pending.append(implied := _implied_by(self._unit.code_of(reached.get(each, self._number), each)))
                free |= each.free_names() | implied.free_names()
            for number, other in (pair for name in fresh for pair in by_trigger.get(name, ())):
                if other not in reached:
                    reached[other] = number
                    pending.append(other)
        return names, free, [(number, each) for each, number in reached.items()]

    def _place(self, number: int, each: Declaration) -> str:
        return f"{self._unit.visits[number].path}:{each.first_line}"


def _agree(ahead: Declaration, other: Declaration) -> bool:
    """Whether a namespace or a class that is declared ahead is surely the same thing as one with its name."""
    if ahead.role == roles.NAMESPACE or ahead.digest == other.digest:
        return ahead.role == other.role
    keys = (each.flags & (roles.IS_CLASS | roles.IS_ENUM | roles.IS_TEMPLATE) for each in (ahead, other))
    return other.role in (roles.TYPE, roles.FORWARD) and set(keys) in ({0}, {roles.IS_CLASS})


def _implied_by(code: str) -> Declaration:
    return Declaration(flags=roles.IS_TRANSPARENT, uses=" ".join(words(implied_code(code))))


def _owner_of(each: Declaration) -> str:
    """The class or the namespace that it is a member of."""
    return each.subject.rpartition("::")[0].rpartition("::")[2]


def _gives_answers(template: Declaration) -> bool:
    """Whether it may test what has been declared so far, or has friends."""
    return bool(template.flags & roles.IS_PROBING) or len(template.triggers or ()) > 1


def _is_type(full_name: str) -> bool:
    """LLVM's and MLIR's types start with a capital. A wrong yes here is a template's parameter at worst."""
    name = full_name.rpartition("::")[2]
    return full_name.startswith(("llvm::", "mlir::")) and name[0].isupper() and len(name) > 3


def _outwards(namespace: str) -> Iterator[str]:
    yield namespace
    while namespace:
        namespace = namespace.rpartition("::")[0]
        yield namespace
