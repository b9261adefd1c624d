"""Compares two versions of a translation unit: what changed that it uses, and what changed that it does not."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from functools import cached_property
from itertools import accumulate, chain

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration
from odsbuild.cxx.slicing.reach import FileReach, reach_of
from odsbuild.cxx.slicing.unit import GENERATED, SOURCE, TRACKED, WRITTEN, TranslationUnit
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from odsbuild.cxx.reasons import StoredReason

_VALUE = regex(rb'\b\d++\b|"[^"\\\n]*+"')
_MACRO_LINE = regex(rb"#define (\w+)")
_MOST_SEARCHES = 200


class Edit:
    """The differences between an `old` unit and a `new` one. Its methods raise LostError.

    `lacks_body` says of a function whether the old unit's object is known to be made without its body.
    With `minds_callers`, any unused function may be in the object.
    """

    def __init__(
        self,
        old: TranslationUnit,
        new: TranslationUnit,
        lacks_body: Callable[[Declaration], bool] | None = None,
        minds_callers: bool = False,
    ) -> None:
        self.old = old
        self.new = new
        self.minds_callers = minds_callers
        self._lacks_body = lacks_body or (lambda _: False)
        # By number in the new unit, the number in the old of each tracked visit that has other text or content.
        self.changed: dict[int, int] = {}
        # The files that count whole and read differently, and those that only one of the two entered.
        self._others: dict[str, None] = {}
        self._pair_visits()

    @cached_property
    def reach(self) -> FileReach:
        return reach_of(self.new)

    def used_changes(self) -> list[StoredReason]:
        """The changes to what the file uses."""
        reasons: list[StoredReason] = [("file_changed", path, "") for path in self._others]
        has_other_macros = self.old.macros != self.new.macros and self._names_changed_macro()
        for number, earlier in self.changed.items():
            path = self.new.visits[number].path
            if has_other_macros and self.new.visits[number].content != self.old.visits[earlier].content:
                reasons.append(("file_changed", path, ""))
                continue
            versions, is_source = self._versions(number), self.new.visits[number].kind == SOURCE
            if _digests(versions[0]) == _digests(versions[1]) and not (is_source and self._has_other_semicolons()):
                continue
            before, after = ([each for each in listed if self.reach.has(number, each)] for listed in versions)
            if is_source:
                # If its own text is the same, a macro from another file has changed what that expands to.
                visits = ((self.new.visits[at], self.old.visits[was]) for at, was in self.changed.items())
                edited = [*self._others, *(new.path for new, old in visits if new.content != old.content)]
                reasons += [("file_changed", each, "") for each in ([path] if path in edited else edited or [path])]
            elif obstacle := self._obstacle(number, earlier):
                reasons.append(("unsliceable", path, obstacle))
            elif not self._are_alike(before, after):
                reasons += _named_changes(before, after, path) or [("layout_changed", path, "")]
        return list(dict.fromkeys(reasons))

    def _names_changed_macro(self) -> bool:
        """Whether a pragma or an unedited file names one. Even for the same tokens, warnings go by their macros."""
        from odsbuild.cxx.text.macros import MacroTable

        unit, text = self.new, self.new.store.text
        before, after = (set(text(each.macros).split(b"\n")) for each in (self.old, unit))
        changed = {found[1].decode() for found in map(_MACRO_LINE.match, before ^ after) if found}
        edited = {
            unit.visits[at].path
            for at, was in self.changed.items()
            if unit.visits[at].content != self.old.visits[was].content
        }
        others = {visit.path for visit in unit.visits if visit.kind in (SOURCE, WRITTEN)} - edited
        names = words(b" ".join(unit.store.disk.read(path) or b"" for path in others))
        is_named = not changed.isdisjoint(MacroTable(text(unit.macros)).reach_of(names))
        return is_named or self.old.pragma_macros != unit.pragma_macros

    def _has_other_semicolons(self) -> bool:
        """A stray one is in no declaration, and may draw a warning. No check reads the source file for that."""
        before, after = (unit.store.text(unit.visits[0].text).count(b";") for unit in (self.old, self.new))
        return before != after

    def _are_alike(self, before: list[Declaration], after: list[Declaration]) -> bool:
        return len(before) == len(after) and all(
            old.digest == new.digest or self._differ_in_idle_body(old, new)
            for old, new in zip(before, after, strict=True)
        )

    def _differ_in_idle_body(self, old: Declaration, new: Declaration) -> bool:
        return old.interface == new.interface and self._lacks_body(old) and self._lacks_body(new)

    def moved_lines(
        self, has_lines_of: Callable[[str], bool], holds: Callable[[str], bool], records_locations: bool
    ) -> Iterator[StoredReason]:
        """The declarations whose locations changed, if the object may hold those. `holds` searches it for a name."""
        locates_callers = self.new.locates_callers
        for number in self.changed:
            path = self.new.visits[number].path
            if not (has_lines_of(path) or locates_callers):
                continue
            # Clang names a lambda or an unnamed class by its place.
            has_places = records_locations or locates_callers or holds(f"{path.rpartition('/')[2]}:")
            for old, new in self._unchanged(number):
                has_moved = old.place != new.place and has_places
                # An unused one is in the object if debug information describes it, or a static initialiser needs it.
                if (has_moved or old.assertions != new.assertions) and (self.reach.has(number, new) or holds(new.name)):
                    yield ("lines_moved", new.subject, path)
                    break

    def other_macro_calls(self) -> Iterator[StoredReason]:
        """The used declarations that have the same tokens, but not from the same macros."""
        for number in self.changed:
            for old, new in self._unchanged(number):
                if old.macros != new.macros and self.reach.has(number, new) and not self._lacks_body(new):
                    yield ("declaration_changed", new.subject, self.new.visits[number].path)

    def _unchanged(self, number: int) -> Iterator[tuple[Declaration, Declaration]]:
        """Both versions of each declaration of a changed visit that has kept its tokens."""
        before: dict[str, list[Declaration]] = {}
        for each in reversed(self.old.listed(self.changed[number]).declarations):
            before.setdefault(each.digest, []).append(each)
        return (
            (before[new.digest].pop(), new) for new in self.new.listed(number).declarations if before.get(new.digest)
        )

    @cached_property
    def unused_changes(self) -> dict[int, list[Declaration]]:
        """By visit, both versions of each declaration that was added, removed, changed or moved past another."""
        found = {}
        for number in self.changed:
            before, after = self._versions(number)
            common = set(_digests(before)) & set(_digests(after))
            kept = [[each for each in listed if each.digest in common] for listed in (before, after)]
            changes = [each for each in (*before, *after) if each.digest not in common]
            if _digests(kept[0]) != _digests(kept[1]):
                changes += [each for each in _between_differences(*kept) if not self.reach.has(number, each)]
            if changes:
                found[number] = changes
        return found

    @cached_property
    def affected(self) -> dict[int, list[Declaration]]:
        """By visit, the unused changes and the unused declarations that depend on them."""
        if not self.unused_changes:
            return {}
        users = _Users(self.reach, are_unused=True)
        callers = self._dependents(users, minds_bodies=True)
        # A body only matters to its callers if one of them may be in the object all the same.
        reached = (each for listed in callers.values() for each in listed)
        is_emitted = self.minds_callers or any(
            each.flags & roles.MAY_BE_EMITTED or self._is_implied(each)
            for each in reached
            if not self._lacks_body(each)
        )
        return callers if is_emitted else self._dependents(users, minds_bodies=False)

    @cached_property
    def affected_names(self) -> set[str]:
        """The symbol of a function that the edit may alter has one of these, as its own, a scope's or an argument's."""
        names = set()
        for each in chain.from_iterable(self.affected.values()):
            if self._is_implied(each):
                names.add(each.owner)
            elif not (each.owner or each.role in (roles.NAMESPACE, roles.FORWARD) or each.flags & roles.IS_BODILESS):
                names.add(each.name)
        return names - {""}

    def _dependents(self, users: _Users, minds_bodies: bool) -> dict[int, list[Declaration]]:
        found = {number: list(changes) for number, changes in self.unused_changes.items()}
        pending = []
        for number, changes in found.items():
            # If only a function's body changed, both versions have one interface.
            bodies = Counter(each.interface for each in changes if not each.flags & roles.IS_TRANSPARENT)
            pending += [self._as_named(number, each) for each in changes if minds_bodies or bodies[each.interface] != 2]
        seen, followed = {each for changes in found.values() for each in changes}, set()
        while pending:
            number, used = pending.pop()
            for name in [*(used.triggers or ()), *([used.owner] if self._is_implied(used) else ())]:
                for other, user in users.of(number, used, name):
                    if user not in seen:
                        seen.add(user)
                        found.setdefault(other, []).append(user)
                    is_open = minds_bodies or user.flags & roles.IS_TRANSPARENT or name in user.signature
                    if is_open and user not in followed:
                        followed.add(user)
                        pending.append(self._as_named(other, user))
        return found

    def _is_implied(self, each: Declaration) -> bool:
        """Whether a template that the file has reached may call that member, of whatever class it is given."""
        return bool(each.owner) and each.name in self.reach.names

    def keeps_names(self) -> bool:
        """Whether each changed visit declares the same things as before, so that none can clash with another's."""
        versions = (map(_names, self._versions(number)) for number in self.unused_changes)
        return all(before == after for before, after in versions)

    def untouched_visits(self) -> set[int]:
        """The generated visits that the compiler accepts if it did before: nothing that they can see has changed."""
        if self._others:
            return set()
        visits, touched = self.new.visits, set[int]()
        for number, earlier in self.changed.items():
            before, after = ([each.interface or each.digest for each in listed] for listed in self._versions(number))
            if visits[number].kind != GENERATED:
                if before != after:
                    return set()
            elif before != after or visits[number].fact != self.old.visits[earlier].fact:
                touched.add(number)
        changes = [each for number in touched for each in self.unused_changes.get(number, ())]
        if changes:
            # Only names lead to what can see a change.
            if not (self.keeps_names() and all(each.triggers for each in changes)):
                return set()
            touched.update(self._dependents(_Users(self.reach, are_unused=False), minds_bodies=False))
        return {number for number, visit in enumerate(visits) if visit.kind == GENERATED} - touched

    def changed_text(self, number: int) -> str:
        """The lines of a visit that only one version has, or else those of its affected declarations."""
        store, affected = self.new.store, self.affected.get(number, [])
        lines = store.lines(self.new.visits[number].text)
        changes = set(self.unused_changes.get(number, ()))
        dependents = [each for each in affected if each not in changes]
        found = [line for each in dependents for line in lines[each.first_line - 1 : each.last_line]]
        if changes:
            earlier = store.lines(self.old.visits[self.changed[number]].text)
            spans = [(each.first_line - 1, each.last_line) for each in changes]
            before, after = Counter(earlier), Counter(lines)
            within = {line for text in (earlier, lines) for start, end in spans for line in text[start:end]}
            differing = [line for line in within if before[line] != after[line] and not line.startswith("#")]
            found += differing or within
        return "\n".join(found)

    def changes_only_values(self, number: int) -> bool:
        """Whether the unused changes of a visit are to numbers and strings alone, outside template arguments."""
        store, new = self.new.store, self.new.visits[number]
        texts = (store.text(visit.text) for visit in (self.old.visits[self.changed.get(number, number)], new))
        before, after = (_VALUE.sub(b"0", text).split() for text in texts)
        return before == after and not set("<[") & set(self.changed_text(number))

    def _versions(self, number: int) -> list[list[Declaration]]:
        """A visit's declarations before and after. To open a namespace that the file already has declares nothing."""
        versions = [self.old.listed(self.changed[number]).declarations, self.new.listed(number).declarations]
        spaces = [{each.digest: each for each in listed if each.role == roles.NAMESPACE} for listed in versions]
        idle = {
            seen
            for seen, each in (spaces[0] | spaces[1]).items()
            if not (seen in spaces[0] and seen in spaces[1]) and each.triggers and self._is_open_before(number, each)
        }
        return [[each for each in listed if each.digest not in idle] for listed in versions]

    def _is_open_before(self, number: int, space: Declaration) -> bool:
        """Whether a header that both versions have read by then opens the namespace."""
        unit, wanted = self.new, f"{self.new.namespace_of(number, space)}::{space.name}"
        # What the header includes may come after the place where it opens the namespace.
        is_below_includes = all(row[0] < space.first_line for row in unit.listed(number).includes)
        end = unit.visits[number].end if is_below_includes else number
        others = set(unit.tracked()).difference(self.changed, unit.ancestors(number))
        earlier = [at for at in others if unit.visits[at].end <= end]
        members = f" {wanted.removeprefix('::')}::"
        return any(members in f" {row.declared}" for at, row in unit.library_rows() if at < end) or any(
            each.role == roles.NAMESPACE and f"{unit.namespace_of(at, each)}::{each.name}" == wanted
            for at in earlier
            for each in unit.listed(at).declarations
        )

    def _as_named(self, number: int, each: Declaration) -> tuple[int, Declaration]:
        """Others know a fragment by the declaration that it is in."""
        if not self.new.visits[number].is_fragment:
            return number, each
        number, enclosing = self.reach.enclosing(number)
        own = each.uses.split() if enclosing.flags & roles.IS_ENUM else []
        return number, Declaration(namespace=enclosing.namespace, triggers=[*(enclosing.triggers or ()), *own])

    def _obstacle(self, number: int, earlier: int) -> str:
        if self.reach.is_blind:
            return "a header leaves a brace open"
        return self.new.listed(number).obstacle or self.old.listed(earlier).obstacle

    def _pair_visits(self) -> None:
        by_path: dict[str, list[int]] = {}
        for number, visit in reversed(list(enumerate(self.old.visits))):
            by_path.setdefault(visit.path, []).append(number)
        for number, visit in enumerate(self.new.visits):
            earlier = by_path[visit.path].pop() if by_path.get(visit.path) else -1
            old = self.old.visits[earlier]
            if earlier < 0 or (old.kind, old.is_fragment) != (visit.kind, visit.is_fragment):
                self._others[visit.path] = None
            elif visit.kind not in TRACKED and old.text != visit.text:
                self._others[visit.path] = None
            elif visit.kind in TRACKED and (old.text, old.content) != (visit.text, visit.content):
                self.changed[number] = earlier
        shapes = ([(visit.path, visit.parent) for visit in unit.visits] for unit in (self.old, self.new))
        if next(shapes) != next(shapes):
            # Only the header that now includes other files is to blame.
            edited = (self.new.visits[number] for number in self.changed)
            self._others = {visit.path: None for visit in edited if visit.kind != GENERATED} or {
                **self._others,
                self.new.visits[0].path: None,
            }


class _Users:
    """Finds the declarations, or only those that `are_unused`, that may mean a certain other by one of its names."""

    def __init__(self, reach: FileReach, are_unused: bool) -> None:
        self._unit = reach.unit
        self._candidates: list[tuple[int, Declaration]] = []
        self._opened: set[str] = set()
        last_include = max((row[0] for row in reach.unit.listed(0).includes), default=0)
        for number in reach.unit.tracked():
            listed = [
                each for each in reach.unit.listed(number).declarations if number or each.first_line < last_include
            ]
            self._candidates += [(number, each) for each in listed if not (are_unused and reach.has(number, each))]
            self._opened.update(name for each in listed if each.role == roles.OPENING for name in each.uses.split())
        # The names in them all, as one text, and where those of each end. A few searches are quicker than an index.
        self._uses = f" {' '.join(each.uses for _, each in self._candidates)} "
        self._ends = list(accumulate(len(each.uses) + 1 for _, each in self._candidates))
        self._by_name: dict[str, list[tuple[int, Declaration]]] = {}

    def of(self, number: int, used: Declaration, name: str) -> Iterator[tuple[int, Declaration]]:
        namespace = self._unit.namespace_of(number, used)
        innermost = namespace.rpartition("::")[2]
        for other, user in self._named(name):
            if used.role == roles.FUNCTION:
                sees = name not in user.bound.split()
            elif used.role == roles.MEMBER or not namespace or used.flags & roles.IS_SPECIALISATION:
                sees = True
            else:
                is_inside = f"{self._unit.namespace_of(other, user)}::".startswith(f"{namespace}::")
                # The definition of a member looks in its class's namespace, wherever it stands.
                is_inside |= roles.ALL_MEMBERS in user.uses
                sees = is_inside or innermost in self._opened or innermost in user.uses.split()
            if sees:
                yield other, user

    def _named(self, name: str) -> list[tuple[int, Declaration]]:
        if len(self._by_name) >= _MOST_SEARCHES:
            return self._index.get(name, [])
        if name not in self._by_name:
            self._by_name[name], start = [], 0
            while self._ends and (found := self._uses.find(f" {name} ", start)) >= 0:
                index = bisect_right(self._ends, found)
                self._by_name[name].append(self._candidates[index])
                start = self._ends[index]
        return self._by_name[name]

    @cached_property
    def _index(self) -> dict[str, list[tuple[int, Declaration]]]:
        index: dict[str, list[tuple[int, Declaration]]] = {}
        for candidate in self._candidates:
            for name in candidate[1].uses.split():
                index.setdefault(name, []).append(candidate)
        return index


def _digests(declarations: list[Declaration]) -> list[str]:
    return [each.digest for each in declarations]


def _names(declarations: list[Declaration]) -> list[tuple[str, str, str, list[str] | None]]:
    return [(each.namespace, each.name, each.role, each.triggers) for each in declarations]


def _between_differences(before: list[Declaration], after: list[Declaration]) -> list[Declaration]:
    """Those of both lists from the first place where they differ to the last."""
    start, end, shorter = 0, 1, min(len(before), len(after))
    while start < shorter and before[start].digest == after[start].digest:
        start += 1
    while end <= shorter - start and before[-end].digest == after[-end].digest:
        end += 1
    return before[start : len(before) - end + 1] + after[start : len(after) - end + 1]


def _named_changes(before: list[Declaration], after: list[Declaration], path: str) -> list[StoredReason]:
    versions: list[dict[str, list[str]]] = [{}, {}]
    for by_subject, listed in zip(versions, (before, after), strict=True):
        for each in listed:
            if each.role != roles.INCLUDE:
                by_subject.setdefault(each.subject, []).append(each.digest)
    old, new = versions
    unmoved = set(_digests(before)) & set(_digests(after))
    kinds = {(True, True): "changed", (False, True): "added", (True, False): "removed"}
    return sorted(
        (f"declaration_{kinds[subject in old, subject in new]}", subject, path)
        for subject in {*old, *new}
        if not unmoved.issuperset([*old.get(subject, ()), *new.get(subject, ())])
    )
