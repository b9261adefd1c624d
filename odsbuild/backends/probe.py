"""Finds out by experiment whether a generator reads more than the table or a declaration says.

It runs on a real input twice: once as it is, and once with everything disturbed that a record key leaves out. Only if
the results differ does it search for the cause. It can miss a read, so it adds to what is known and never takes away.
"""

from __future__ import annotations

import resource

from odsbuild.backends.scratch import ScratchDirectory
from odsbuild.keys.builder import holds_an_anonymous_name
from odsbuild.keys.probe_input import ProbeInput, classes_named_in
from odsbuild.keys.reads import Reads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from odsbuild.backends.findings import ProbeEntry
    from odsbuild.backends.interface import Generated
    from odsbuild.keys.builder import UnitKeys
    from odsbuild.keys.probe_input import Suspect

# A generator with more surprises than this is not the one that was described.
_MOST_CAUSES = 12


class Probe:
    """One generator under test.

    generate: runs it on an input, and is told whether that is the undisturbed one. accepts: runs the front end alone.
    """

    def __init__(
        self,
        keys: UnitKeys,
        known: Reads,
        words: list[str],
        generate: Callable[[str, bool], Generated],
        accepts: Callable[[str], bool],
    ) -> None:
        self._keys = keys
        self._reads = known
        self._words = words
        self._generate = generate
        self._accepts = accepts
        self._input = ProbeInput(keys, known, words)
        self._scratch = ScratchDirectory("probe")
        self._printed = b""

    def run(self) -> ProbeEntry | None:
        """What was found, or None if the generator does not take the rewritten input, so that nothing was learnt."""
        core_limits = resource.getrlimit(resource.RLIMIT_CORE)
        # A generator may well crash on what it is given here.
        resource.setrlimit(resource.RLIMIT_CORE, (0, core_limits[1]))
        try:
            with self._scratch:
                self._undisturbed = self._generate(self._input.write(self._scratch.path, []), True)
                if self._undisturbed.status or self._undisturbed.content is None:
                    return None
                refusal = self._search()
        finally:
            if core_limits[0]:
                resource.setrlimit(resource.RLIMIT_CORE, core_limits)
        return {"reads": self._reads.as_document(), "refusal": refusal}

    def _search(self) -> str:
        """Widen the reads until nothing else matters. Returns why no reads will do, if none will."""
        harmless: set[Suspect] = set()
        for _ in range(_MOST_CAUSES):
            suspects = [suspect for suspect in self._suspects() if suspect not in harmless]
            if not self._differs(suspects):
                return ""
            named = [suspect for suspect in classes_named_in(self._printed)[:1] if suspect in suspects]
            if self._differs([]):
                return "what it makes varies, or depends on where it is written"
            cause = named[0] if named and self._differs(named) else self._bisect(suspects)
            if cause is None:
                return "it reads other records than it is known to"
            kind, name = cause
            # A new name may clash with one that is computed, or trip an assertion.
            if kind in ("name", "record") and not self._accepts(self._input.write(self._scratch.path, [cause])):
                harmless.add(cause)
            elif kind == "numbers":
                return "it depends on the numbers of anonymous records"
            elif kind == "record" and name not in self._words:
                return f"it reads {name}, which nothing that it is known to read leads to"
            else:
                classes, names = [name] * (kind == "class"), [name] * (kind in ("name", "record"))
                self._reads |= Reads(classes, names, main_file=kind == "main_file", lines=kind == "lines")
        return "it reads many more records than it is known to"

    def _suspects(self) -> list[Suspect]:
        # Where the numbers are known to get out, there is no record key to protect.
        shows_numbers = holds_an_anonymous_name(self._undisturbed.content or b"")
        with_numbers = not shows_numbers and not self._keys.graph.closure(self._reads).why_not_enough
        return self._input.suspects(self._reads, with_numbers=with_numbers)

    def _bisect(self, suspects: list[Suspect]) -> Suspect | None:
        """The first that makes a difference on its own."""
        while len(suspects) > 1:
            half = len(suspects) // 2
            suspects = suspects[:half] if self._differs(suspects[:half]) else suspects[half:]
        return suspects[0] if self._differs(suspects) else None

    def _differs(self, suspects: list[Suspect]) -> bool:
        made = self._generate(self._input.write(self._scratch.path, suspects), False)
        self._printed = made.stderr + (made.content or b"")
        return self._essence(made) != self._essence(self._undisturbed)

    def _essence(self, made: Generated) -> tuple[object, ...]:
        """Warnings quote the text, so only their number can be compared."""
        return made.status, made.content, made.stdout, made.stderr.count(b"warning:"), made.is_whole
