"""The code that an edit to one header has had compiled, and what that can come by."""

from __future__ import annotations

from functools import cached_property

from odsbuild.cxx.doubts.surroundings import Surroundings
from odsbuild.cxx.doubts.templates import COMPARISONS, instantiated_code
from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.edit import Edit
from odsbuild.cxx.slicing.library import union
from odsbuild.cxx.slicing.names import called_with_braces, free_code, handled_names, implied_code, symbols_in
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, WRITTEN
from odsbuild.cxx.text.shapes import OPERATOR
from odsbuild.cxx.text.words import words


class EditedCode:
    """That of the visit whose surroundings are `around`. Raises LostError."""

    def __init__(self, edit: Edit, around: Surroundings) -> None:
        self.edit = edit
        self._around = around
        self.affected = set(edit.affected.get(around.number, ()))
        self.changes = edit.unused_changes.get(around.number, [])
        self.has_code = not all(each.flags & (roles.IS_PROTOTYPE | roles.IS_LITERAL) for each in self.affected)
        self.text = self._whole_text()
        # The names that the affected declarations lead to, the free ones of those in templates, and what they name.
        self.names, self._free_names, self.reached = self._follow_names()

    @cached_property
    def open_text(self) -> str:
        """The code that the edit has compiled: its own, and that of the project's templates which it may use."""
        return f"{self.text}\n{self._instantiated}"

    @cached_property
    def free_names(self) -> set[str]:
        """The names in templates that may mean a free function."""
        return self._free_names | words(free_code(self._instantiated))

    @cached_property
    def handled(self) -> set[str]:
        """The names in the edit's code."""
        return self._handled_in(self.open_text)

    @cached_property
    def called_with_braces(self) -> set[str]:
        return called_with_braces(self.open_text)

    @cached_property
    def associated(self) -> set[str]:
        namespace_of = self._around.unit.namespace_of
        reached = [*self.reached, *((self._around.number, each) for each in self.affected)]
        return {namespace_of(number, each) for number, each in reached if each.role != roles.NAMESPACE}

    @cached_property
    def foreign_types(self) -> set[str]:
        """The types of which no value can come from the edit."""
        library, known = self.edit.reach.library, self._around.libraries.known_names
        foreign = {each.name for _, each in self._around.known if each.role == roles.TYPE} - library.names
        foreign.update(each.name for _, each, _, _ in self._around.extras if each.role == roles.TYPE)
        foreign.update(name.rpartition("::")[2] for name in library.declared - known if _is_type(name))
        foreign -= {each.name for _, each in self.reached} | {name.rpartition("::")[2] for name in known}
        foreign -= {each.name for each in self.affected}
        # An alias stands for the types in it, unless it computes another from them.
        for _, each, _, _ in self._around.extras:
            if each.flags & roles.IS_PLAIN_ALIAS and not foreign.isdisjoint(set(each.uses.split()) - {each.name}):
                foreign.add(each.name)
        return foreign

    def may_be_found(self, function: Declaration, namespace: str) -> bool:
        """Whether a call may find it through the namespaces of arguments that come from the edit."""
        is_associated = namespace in self.associated or self.edit.reach.library.owns(namespace)
        return is_associated and self.is_possible(function)

    def is_possible(self, each: Declaration) -> bool:
        """Whether the edit may come by all the types that it is for."""
        if self.foreign_types.isdisjoint({*each.operands.split(), _owner_of(each)} - {each.name}):
            return True
        if each.role != roles.FUNCTION or each.flags & roles.IS_SPECIALISATION:
            return False
        # A function may take values that convert to them.
        closed = self._closed_types.intersection(each.taken.split(), self.foreign_types)
        may_convert = not closed or each.name in self.called_with_braces
        return may_convert and (not each.symbol or each.symbol in COMPARISONS or each.symbol in self.open_text)

    @cached_property
    def _closed_types(self) -> set[str]:
        """The types to which nothing of the edit converts. Those of a library may have any constructor."""
        everything = [*(each for _, each in self._around.known), *(each for _, each, _, _ in self._around.extras)]
        types = [each for each in everything if each.role == roles.TYPE and ANY_CONVERSION not in self.names]
        return {each.name for each in types} - {each.name for each in types if each.flags & roles.IS_CONVERTIBLE}

    @cached_property
    def _instantiated(self) -> str:
        spelled = self._handled_in(self.text) | symbols_in(self.text)
        return instantiated_code(self._around, self.reached, spelled, self._closed_types)

    def _handled_in(self, text: str) -> set[str]:
        with_code = (each for each in self.affected if each.role != roles.TYPE and not each.flags & roles.IS_BODILESS)
        return handled_names(text) | union(each.uses for each in with_code)

    def _whole_text(self) -> str:
        """The edit's code. A changed line can give another meaning to the rest of its declaration."""
        unit, number = self._around.unit, self._around.number
        present = set(unit.listed(number).declarations)
        whole = (unit.code_of(number, each) for each in self.changes if each in present)
        text = "\n".join([self.edit.changed_text(number), *whole])
        return f"{text}\n;{implied_code(text)}"

    def _unnamed(self) -> list[tuple[tuple[int, Declaration], set[str]]]:
        """What its code may use without naming it, each with the classes that it must come by for that.

        That is an operator, text that is not understood, and a template that one of a library's may use.
        """
        library, visits = self.edit.reach.library, self._around.unit.visits
        classes = {each.name for _, each in self._around.known if each.role == roles.TYPE} - library.names
        found: list[tuple[tuple[int, Declaration], set[str]]] = []
        for at, each in self._around.known if self.has_code else ():
            is_hook = each.role in (roles.FUNCTION, roles.MEMBER) or each.flags & roles.IS_SPECIALISATION
            if each.role == roles.OPAQUE or (each.name == OPERATOR and not each.triggers):
                found.append(((at, each), set()))
            elif is_hook and each.flags & roles.IS_TEMPLATE and visits[at].kind != GENERATED:
                if each.name in (library.open_calls if each.role == roles.FUNCTION else library.names):
                    found.append(((at, each), classes.intersection([each.owner, *each.operands.split()])))
        return found

    def _follow_names(self) -> tuple[set[str], set[str], list[tuple[int, Declaration]]]:
        unit = self._around.unit
        by_trigger: dict[str, list[tuple[int, Declaration]]] = {}
        for number, each in self._around.known:
            for name in each.triggers or [each.name]:
                by_trigger.setdefault(name, []).append((number, each))
        names: set[str] = set()
        free: set[str] = set()
        reached: dict[Declaration, int] = {}
        pending, unnamed = [*self.affected, _implied_by(self.text)], self._unnamed()
        while pending:
            each = pending.pop()
            # The body of any other function was compiled where it stands, and the edit adds nothing to that.
            is_open = each.flags & roles.IS_TRANSPARENT or each in self.affected
            fresh = set((each.uses if is_open else each.signature).split()) - names
            names |= fresh
            if each.flags & roles.IS_TEMPLATE and unit.visits[reached.get(each, 0)].kind in (WRITTEN, SOURCE):
                pending.append(implied := _implied_by(unit.code_of(reached.get(each, self._around.number), each)))
                free |= each.free_names() | implied.free_names()
            found = [pair for name in fresh for pair in by_trigger.get(name, ())]
            if not pending:
                found += [pair for pair, types in unnamed if names >= types]
            for number, other in found:
                if other not in reached:
                    reached[other] = number
                    pending.append(other)
        return names, free, [(number, each) for each, number in reached.items()]


def _owner_of(each: Declaration) -> str:
    """The class or the namespace that it is a member of."""
    return each.subject.rpartition("::")[0].rpartition("::")[2]


def _implied_by(code: str) -> Declaration:
    return Declaration(flags=roles.IS_TRANSPARENT, uses=" ".join(words(implied_code(code))))


def _is_type(full_name: str) -> bool:
    """LLVM's and MLIR's types start with a capital. A wrong yes here is a template's parameter at worst."""
    name = full_name.rpartition("::")[2]
    return full_name.startswith(("llvm::", "mlir::")) and name[0].isupper() and len(name) > 3
