"""Decides whether one more base would pay, and which headers it should hold.

The latest compiles stand for those to come. A base is taken to save each compile that can use it its own weight, which
goes by the size of its preprocessed text. A set of compiles is an integer with one bit for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from odsbuild.cxx.pch.tally import MOST_BASES, HeaderTally
from odsbuild.cxx.store.bases import StoredBase

# A lighter base saves less time than the fit test takes.
LEAST_WEIGHT = 250_000
# Making a base and testing it, as a multiple of what it saves once.
_COST = 1.5
# With no compiles in sight, an author may be waiting for just this one. A base that it can do without must pay better.
_COST_OF_UPGRADE = 3.0


class BaseChooser:
    """Chooses for a compile that could have the headers in `weights`. `neighbours` are guesses at compiles to come."""

    def __init__(
        self,
        tally: HeaderTally,
        bases: list[StoredBase],
        weights: dict[str, int],
        neighbours: list[set[str]],
        has_base: bool,
    ) -> None:
        self._cost = _COST_OF_UPGRADE if has_base and not neighbours else _COST
        self._weights = weights
        self._bases = bases
        # The lowest bit is this compile, then come the remembered ones, and then the neighbours.
        first_neighbour = tally.document["compiles"] + 1
        self._everyone = (1 << first_neighbour + len(neighbours)) - 1
        self._users = {path: bits << 1 for path, bits in tally.document["users"].items()}
        for bit, headers in [(0, weights.keys()), *enumerate(neighbours, first_neighbour)]:
            self._users.update({path: self._users.get(path, 0) | 1 << bit for path in headers})
        self._offers = [(base.weight, self._users_of(base.inputs)) for base in bases]
        self._saving = self._saving_of(self._offers)

    def best_headers(self, greatest_weight: float) -> set[str]:
        """The headers of the base that would gain most, or none if no base would gain."""
        # Headers that have the same users are always taken together.
        bundles: dict[int, int] = {}
        for path, weight in self._weights.items():
            bundles[self._users[path]] = bundles.get(self._users[path], 0) + weight
        best_gain, best_users = 0.0, 0
        for users in {*bundles, *self._ever_fewer(bundles)}:
            weight = sum(weight for bits, weight in bundles.items() if bits & users == users)
            if weight <= greatest_weight and (gain := self._gain(weight, users)[0]) > best_gain:
                best_gain, best_users = gain, users
        return {path for path in self._weights if best_users and self._users[path] & best_users == best_users}

    def pays(self, headers: set[str]) -> bool:
        return self._gain_of(headers)[0] > 0

    def replaced_by(self, headers: set[str]) -> StoredBase | None:
        """The base that must go to make room for one of these headers, if any."""
        return self._gain_of(headers)[1]

    def _gain_of(self, headers: set[str]) -> tuple[float, StoredBase | None]:
        return self._gain(sum(self._weights.get(path, 0) for path in headers), self._users_of(headers))

    def _gain(self, weight: int, users: int) -> tuple[float, StoredBase | None]:
        if weight < LEAST_WEIGHT:
            return 0, None
        offers = [*self._offers, (weight, users)]
        price = self._saving + self._cost * weight
        if len(self._bases) < MOST_BASES:
            return self._saving_of(offers) - price, None
        savings = [self._saving_of(offers[:index] + offers[index + 1 :]) for index in range(len(self._bases))]
        return max(savings) - price, self._bases[savings.index(max(savings))]

    def _saving_of(self, offers: list[tuple[int, int]]) -> float:
        """The total, if each compile takes the heaviest base that it can. An offer is a weight and its users."""
        total, waiting = 0.0, self._everyone
        for weight, users in sorted(offers, reverse=True):
            total += weight * (users & waiting).bit_count()
            waiting &= ~users
        return total

    def _users_of(self, headers: Iterable[str]) -> int:
        users = self._everyone
        for path in headers:
            users &= self._users.get(path, 0)
        return users

    def _ever_fewer(self, bundles: Iterable[int]) -> Iterator[int]:
        """The sets of users that arise from adding, each time, the bundle that loses the fewest."""
        users = self._everyone
        while fewer := [bits & users for bits in bundles if bits & users != users]:
            users = max(fewer, key=int.bit_count)
            yield users
