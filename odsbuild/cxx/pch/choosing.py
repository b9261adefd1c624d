"""Decides whether one more base would pay, and which headers it should hold.

The latest compiles stand for those to come. A base is taken to save each compile that can use it its own
weight, which goes by the size of its preprocessed text. A set of compiles is an integer with one bit for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.shelf import BaseShelf
from odsbuild.cxx.store.bases import StoredBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.graph import IncludeGraph

# A base that adds less saves less time than the fit test takes.
LEAST_WEIGHT = 250_000
# Of either kind. Where each holds all its headers again, there are half as many.
MOST_BASES = 12
# Making a base and testing it, as a multiple of what it saves once.
_COST = 1.5
# What it takes to draft, test and write even the smallest layer.
_COST_OF_LAYER = 350_000
# A file has one fit test however many layers its base has, so a layer may add less than LEAST_WEIGHT.
_LEAST_LAYER = 50_000
_MOST_LAYERS = 8


class BaseChooser:
    """Chooses among the applicant's `headers`: a project base if some are the project's, or else an outside base.

    `room` is the greatest weight that the cache can take. Without the `graph`, which needs the preprocessor, it may
    overrate a base.
    """

    def __init__(
        self, applicant: Applicant, shelf: BaseShelf, headers: set[str], room: float, graph: IncludeGraph | None
    ) -> None:
        self._applicant, tally = applicant, shelf.tally
        self._weights = {path: applicant.weights[path] for path in headers}
        self._own = set(filter(applicant.is_own, headers))
        # A generated header is light because most of it is sliced away, but a base must compile it all. An outside base
        # lasts long enough to make up for that.
        # For the rest of a split file, which comes first, the base takes the place of checks that cost as much.
        is_dear = self._own and applicant.request.among == applicant.request.command.source
        whole = (path for path in headers if is_dear and path.endswith(".h.inc"))
        self._costs = self._weights | {path: int(self._weights[path] / applicant.density_of(path)) for path in whole}
        self._room = room
        self.lacks_room = room < sum(self._weights.values())
        self._is_of_project = is_of_project = bool(self._own)
        # An outside base must pay by itself, since it is what is left after an edit to the project's headers.
        bases = [base for base in shelf.bases if is_of_project or not base.is_of_project]
        # The lowest bit is this compile, and then come the others.
        others = tally.everyone & ~tally.bits_of([tally.entry_for(applicant.name, applicant.is_repeat)])
        self._everyone = others << 1 | 1
        names = shelf.usable_names()
        self._users = {name: (bits & others) << 1 for name, bits in tally.document["users"].items()}
        self._users.update({name: self._users.get(name, 0) | 1 for name in names.values()})
        self._users_by_path = {path: self._users[names[path]] for path in headers}
        # A header is as new as the newest that it includes. One with no guard comes only with its includer.
        if graph:
            for path in self._own:
                needed = graph.below(graph.entry_to(path)) & headers
                self._users_by_path[path] = self._users_of(names[each] for each in needed)
        unfit = applicant.findings["unfit"]
        self._offers = {base: (base.weight, self._users_of(base.tally_names) & ~(base.key in unfit)) for base in bases}
        self._saving = self._saving_of(self._offers.values())
        self._chains = applicant.request.compiler.chains_precompiled_headers
        self._parents = {
            base: sum(map(self._costs.__getitem__, base.inputs))
            for base in (bases if self._chains else ())
            if self._offers[base][1] & 1 and headers.issuperset(base.inputs) and len(base.ancestors) + 1 < _MOST_LAYERS
        }
        self._rivals = [base for base in bases if base.is_of_project == is_of_project]
        self._most = MOST_BASES if self._chains else MOST_BASES // 2
        if is_of_project and not self._chains:
            # Each holds the outside headers again, so they share the room of one.
            self._most = int(min(self._most, max(1, room / max(sum(self._weights.values()), 1))))
        self._needed = {key for base in shelf.bases for key in base.ancestors}
        # The tally counts a file once, however often it is edited. So it would take a preamble for the least useful.
        self._needed.update(tally.document.get("preambles", [])[: self._most // 3])

    def best_headers(self) -> set[str]:
        """The headers of the base that would gain most, or none if no base would gain."""
        # Headers that have the same users are always taken together.
        bundles: dict[int, list[int]] = {}
        for path, bits in self._users_by_path.items():
            bundle = bundles.setdefault(bits, [0, 0])
            bundle[0] += self._weights[path]
            bundle[1] += self._costs[path]
        weights, gains = {}, {}
        own = set(map(self._users_by_path.__getitem__, self._own))
        for users in {*bundles, *self._ever_fewer(bundles)}:
            if own and not any(bits & users == users for bits in own):
                continue
            taken = (bundle for bits, bundle in bundles.items() if bits & users == users)
            weights[users], cost = map(sum, zip(*taken, strict=True))
            if weights[users] <= self._room and (gain := self._gain(weights[users], cost, users)[0]) > 0:
                gains[users] = gain
        if not gains:
            return set()
        best = max(gains, key=gains.__getitem__)
        if self._chains and not self._is_of_project:
            # What more files share goes first, as a layer by itself, or they would have to compile it again.
            offers = [*self._offers.values(), (weights[best], best)]
            savings = {
                users: self._saving_of([*offers, (weights[users], users)]) for users in gains if users & best == best
            }
            lower = max(savings, key=savings.__getitem__)
            best = lower if savings[lower] - savings[best] > _COST_OF_LAYER else best
        return {path for path, bits in self._users_by_path.items() if bits & best == best}

    def pays(self, headers: set[str]) -> bool:
        return self._gain(*self._measure(headers))[0] > 0

    def pays_within(self, headers: set[str], files: int, present: StoredBase) -> bool:
        """Whether this compile and those `files` of the tally would make up for it, against the `present` base."""
        weight, cost, users = self._measure(headers)
        # The tally has not seen them with the project's headers as they are now.
        able = self._users_of(headers - self._own) & (files << 1 | 1)
        return able.bit_count() * (weight - present.weight) > self._price(cost, users)

    def price_of_all(self, may_be_layer: bool = True) -> float:
        """What it takes to make a base of all the headers, for this compile alone."""
        cost = sum(self._costs.values())
        return self._price(cost, 1) if may_be_layer else _COST * cost

    def parent_for(self, headers: set[str]) -> StoredBase | None:
        """The base that one of these headers can be a layer on. Raises LostError."""
        from odsbuild.cxx.pch.amendments import Amendments

        unit = self._applicant.unit
        within = [base for base in self._parents if headers.issuperset(base.inputs)]
        for base in sorted(within, key=self._parents.__getitem__, reverse=True):
            if unit and not Amendments(unit, self._applicant.plain, base.inputs).are_in(headers):
                return base
        return None

    def replaced_by(self, headers: set[str]) -> StoredBase | None:
        """The base that must go to make room for one of these headers, if any."""
        weight, _, users = self._measure(headers)
        return self._saving_with(weight, users)[1]

    def _measure(self, headers: set[str]) -> tuple[int, int, int]:
        users = self._everyone
        for path in headers:
            users &= self._users_by_path.get(path, 0)
        return (
            sum(self._weights.get(path, 0) for path in headers),
            sum(self._costs.get(path, 0) for path in headers),
            users,
        )

    def _within(self, users: int) -> list[StoredBase]:
        """The bases that all those compiles can have."""
        return [base for base, (_, bits) in self._offers.items() if bits & users == users]

    def _price(self, cost: int, users: int) -> float:
        done = max((self._parents.get(base, 0) for base in self._within(users)), default=0)
        return _COST * (cost - done) + _COST_OF_LAYER * bool(done)

    def _gain(self, weight: int, cost: int, users: int) -> tuple[float, StoredBase | None]:
        present = max((base.weight for base in self._within(users)), default=0)
        if weight - present < (_LEAST_LAYER if present else LEAST_WEIGHT):
            return 0, None
        saving, replaced = self._saving_with(weight, users)
        return saving - self._saving - self._price(cost, users), replaced

    def _saving_with(self, weight: int, users: int) -> tuple[float, StoredBase | None]:
        """The total with one more base, and the base that it would replace."""
        if len(self._rivals) < self._most:
            return self._saving_of([*self._offers.values(), (weight, users)]), None
        kept = [base for base in self._within(users) if base in self._parents]
        savings = {
            base: self._saving_of(
                [*(offer for other, offer in self._offers.items() if other is not base), (weight, users)]
            )
            for base in self._rivals
            if base.key not in self._needed and base not in kept
        }
        replaced = max(savings, key=savings.__getitem__, default=None)
        return (savings[replaced], replaced) if replaced else (0, None)

    def _saving_of(self, offers: Iterable[tuple[int, int]]) -> float:
        """The total, if each compile takes the heaviest base that it can. An offer is a weight and its users."""
        total, waiting = 0.0, self._everyone
        for weight, users in sorted(offers, reverse=True):
            total += weight * (users & waiting).bit_count()
            waiting &= ~users
        return total

    def _users_of(self, names: Iterable[str]) -> int:
        users = self._everyone
        for name in names:
            users &= self._users.get(name, 0)
        return users

    def _ever_fewer(self, bundles: Iterable[int]) -> Iterator[int]:
        """The sets of users that arise from adding, each time, the bundle that loses the fewest."""
        users = self._everyone
        while fewer := [bits & users for bits in bundles if bits & users != users]:
            users = max(fewer, key=int.bit_count)
            yield users
