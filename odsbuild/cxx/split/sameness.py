"""The rule by which pieces are the same program as the whole file. It is judged on objects without optimisation.

No private entity is used by two pieces, but for a function that is only called and a constant that is only read for its
value. And start-up is the rest's alone, which keeps its order.
"""

from __future__ import annotations

import re

from odsbuild.cxx.objects.symbols import names_in, runs_once
from odsbuild.cxx.reasons import WHOLE_FILE, NotSplitError, Origin
from odsbuild.support.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.objects.privates import UsesDocument
    from odsbuild.cxx.split.partition import Partition, PieceDocument


def check_shard(partition: Partition, shard: PieceDocument, uses: UsesDocument, earlier: list[UsesDocument]) -> None:
    """Raises NotSplitError unless the shard can follow the `earlier` pieces, of which the rest is the first."""
    shared = [symbol for symbol in uses["identities"] if any(symbol in other["identities"] for other in earlier)]
    started = [symbol for symbol in uses["start_up"] if not (runs_once(symbol) and symbol in earlier[0]["start_up"])]
    if started:
        symbol, reason, why = min(started), "initialiser", "would make a shard run code at start-up"
    elif variables := list(filter(uses["identities"].get, shared)):
        symbol, reason, why = min(variables), "state", "would have a variable in each piece"
    elif shared:
        symbol, reason, why = min(shared), "identity", "would have another identity in each piece"
    else:
        return
    name, origin = _declaration_of(symbol, partition, shard)
    raise NotSplitError(reason, origin, f"'{name}' {why} ({symbol[:200]})")


def _declaration_of(symbol: str, partition: Partition, shard: PieceDocument) -> tuple[str, Origin]:
    """The name to blame, and its place if that is clear: a copy, or else the only such `static` line in a header."""
    names = names_in(symbol)
    for name in names:
        for path, first, _, _, declared in shard["holdings"]:
            if name in declared[:1]:
                return name, (path, first)
    line = re.compile(rb"\nstatic\b[^\n;(=]*\b(%s) *[=;(\[{]" % "|".join(map(re.escape, names)).encode("latin-1"))
    texts = ((path, b"\n" + (read_bytes(path) or b"")) for path in partition["inputs"])
    places = [
        (found[1].decode("latin-1"), (path, text.count(b"\n", 0, found.end())))
        for path, text in texts
        for found in line.finditer(text)
    ]
    return places[0] if len(places) == 1 else (names[-1], WHOLE_FILE)
