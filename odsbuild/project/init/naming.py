"""Works out which generator's output each included file is, from its folder, its guard macros and its name."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import reduce

from odsbuild.project.init.includes import IncludedFamily, Registrations

_KINDS_BY_GUARD = {"GET_OP_": "op", "GET_TYPEDEF_": "typedef", "GET_ATTRDEF_": "attrdef", "GEN_PASS_": "pass"}
_INTERFACES = {"op-interface", "type-interface", "attr-interface", "dialect-interface"}
# The first that a name ends in says what the file holds.
_KINDS_BY_ENDING = {
    "op_?(interfaces?)": {"op-interface"},
    "type_?(interfaces?)": {"type-interface"},
    "attr(ibute)?_?(interfaces?)": {"attr-interface"},
    "dialect_?(interfaces?)": {"dialect-interface"},
    "interfaces?": _INTERFACES,
    "dialect": {"dialect"},
    "enums?": {"enum"},
    "type(s|defs)": {"typedef"},
    "attr(s|defs|ibutes)": {"attrdef"},
    "ops": {"op"},
    "pass(es)?": {"pass"},
    "patterns?|rewrite(s|rs)|canonicali[sz]ations?": {"rewriters"},
}
_GENERIC_FOLDERS = ("transforms", "ir", "include")
_ONE_PASS = re.compile(r"GEN_PASS_(?:DECL|DEF|REGISTRATION)_(\w+)")


@dataclass(frozen=True)
class Offer:
    """What one kind of generator makes of one input: declarations ("h"), definitions ("cpp") or both."""

    input: str
    kind: str
    halves: tuple[str, ...]
    usual_stem: str
    passes: frozenset[str]  # that the input holds, in capitals


def match(offers: list[Offer], families: list[IncludedFamily]) -> dict[int, dict[str, str]]:
    """By the number of an offer, the included name of each half that has one. The likeliest pairs are made first."""
    pairs = [
        (likeness, -offer_number, -number)
        for number, family in enumerate(families)
        for offer_number, offer in enumerate(offers)
        if (likeness := _likeness(offer, family))
    ]
    free = [dict(family.names) for family in families]
    matched: dict[int, dict[str, str]] = {}
    for _, offer_number, number in sorted(pairs, reverse=True):
        offer, names = offers[-offer_number], free[-number]
        if matched.get(-offer_number):
            continue
        if offer.kind == "rewriters" and names:  # Some projects call them a header.
            matched[-offer_number] = {"cpp": names.pop("cpp" if "cpp" in names else "h")}
        else:
            matched[-offer_number] = {half: names.pop(half) for half in offer.halves if half in names}
    return matched


def is_beside(path: str, family: IncludedFamily) -> bool:
    """Whether the files are included from the folder of that .td file, as a build tree mirrors it."""
    directory = os.path.dirname(path)
    return directory.endswith(f"/{family.folder}") if family.folder else directory in family.includers


def pass_group(path: str, header: str, registrations: Registrations) -> str:
    """The name in the header's `register<Group>Passes`: one that the C++ calls, or else one made from the path."""
    folders = [folder for folder in os.path.dirname(path).split(os.sep) if folder.lower() not in _GENERIC_FOLDERS]
    stem = re.sub(r"(?i)_?passes$", "", os.path.basename(path).removesuffix(".td"))
    words = sorted((re.sub(r"[\W_]", "", word).lower() for word in (*folders, stem)), key=len, reverse=True)

    def is_in_the_path(group: str) -> bool:
        return not reduce(lambda rest, word: rest.replace(word, "", 1), words, group.lower())

    # A hand-written registerPasses often calls the generated one, in another namespace.
    by_hand = registrations.declared - {""}
    near = registrations.called_beside.get(header, set()) - by_hand
    if called := near or set(filter(is_in_the_path, registrations.called - by_hand)):
        return max(sorted(called), key=lambda group: (is_in_the_path(group), len(group)))
    name = re.sub(r"\W", "", stem or folders[-1], flags=re.ASCII)
    return name[:1].upper() + name[1:]


def _likeness(offer: Offer, family: IncludedFamily) -> tuple[float, ...]:
    """The evidence that the two are the same, the strongest first. Empty if they cannot be."""
    stem = os.path.basename(offer.input).removesuffix(".td")
    passes = {one[1] for guard in family.guards if (one := _ONE_PASS.fullmatch(guard))}
    has_its_pass = not offer.passes.isdisjoint(passes)
    has_its_stem = family.stem in (stem, offer.usual_stem)
    beside = is_beside(offer.input, family)
    # A bare name tells nothing of the folder, so the stem must.
    if not (beside or has_its_pass or (not family.folder and family.stem.startswith(stem))):
        return ()
    by_ending = next(
        (kinds for ending, kinds in _KINDS_BY_ENDING.items() if re.search(f"(?i)({ending})$", family.stem)), set()
    )
    by_guard = {kind for start, kind in _KINDS_BY_GUARD.items() for guard in family.guards if guard.startswith(start)}
    if offer.kind in _KINDS_BY_GUARD.values():
        # It is of no use without a guard, though that may be defined further away.
        is_possible = offer.kind in (by_guard or by_ending) and (has_its_pass or not passes)
    else:
        # It has no guard, though people define one all the same.
        is_unclaimed = not by_ending and not by_guard
        is_possible = offer.kind in by_ending or (has_its_stem and is_unclaimed)
        is_possible |= offer.kind == "rewriters" and (has_its_stem or is_unclaimed)
    if not is_possible:
        return ()
    nearness = max(len(os.path.commonpath([offer.input, directory])) for directory in family.includers)
    resemblance = max(SequenceMatcher(None, family.stem, each).ratio() for each in (stem, offer.usual_stem))
    # An ending that fits several kinds is a weaker sign than one that fits this kind alone.
    signs = (offer.kind in by_guard) + (1 / len(by_ending) if offer.kind in by_ending else 0)
    return has_its_pass, beside, signs, has_its_stem, 0 if beside else nearness, resemblance
