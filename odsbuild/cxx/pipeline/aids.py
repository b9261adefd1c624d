"""What spares a check in fast mode the text that it is not about: a base, and slices of the generated headers."""

from __future__ import annotations

from odsbuild.cxx.compiler.diagnostics import Diagnostic
from odsbuild.cxx.pch.fit import are_alike
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing.unit import GENERATED, TranslationUnit
from odsbuild.cxx.store.bases import MACROS, PRECOMPILED, StoredBase
from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed
from odsbuild.support.hashing import digest_fields


class Aids:
    """Those for the context that some `arguments` name, whose `unit` is read from `preprocessed`. Raises LostError.

    The visits that are to be `seen` go to the compiler whole. Without a `base`, one is looked for.
    """

    def __init__(
        self,
        view: CompileView,
        arguments: list[str],
        unit: TranslationUnit,
        preprocessed: Preprocessed,
        seen: list[int],
        base: StoredBase | None = None,
    ) -> None:
        self._request = request = view.request
        self._arguments, self._plain, self._disk = arguments, preprocessed, view.disk
        if not base and request.mode.precompiles and not view.precompiled_headers():
            from odsbuild.cxx.pch.for_check import base_ahead_of

            base = base_ahead_of(request, unit, preprocessed, seen)
            base = base if base and self._keeps_text(base, unit) else None
        self._base = base
        self._slicing = self._write_slices(unit, {unit.visits[number].path for number in seen})
        # What gives them to the compiler. Nothing if there are none.
        self.options = [*(request.compiler.flags_to_load(*base.files) if base else ()), *self._slicing]

    def expanded(self, texts: dict[FileVisit, bytes]) -> tuple[list[str], bytes] | None:
        """The preprocessed text that follows the base, after the options to compile it with. None if there is none.

        Some of the context's visits are to have other lined `texts`.
        """
        base = self._base
        rest = self._preprocess_after(base, self._slicing)
        found = {visit: _twins_of(visit, rest) for visit in texts}
        if not rest.visits or any(len(each) != 1 for each in found.values()):
            return None
        twins = {found[visit][0]: text for visit, text in texts.items()}
        if not base:
            return [], rest.rewritten(twins)
        source = rest.visits[0]
        source.children = [visit for visit in source.children if not base.is_own_file(visit.path)]
        options, first_lines = self._request.compiler.loading_in_preprocessed(base.stem + PRECOMPILED)
        return options, first_lines + rest.rewritten(twins)

    def have_caused(self, warning: Diagnostic) -> bool:
        """Whether it shows only because the compiler has forgotten a pragma of the base."""
        if not (self._base and warning.line and self._request.compiler.forgets_precompiled_pragmas):
            return False
        from odsbuild.cxx.pch.false_warnings import is_turned_off, settings_at

        return is_turned_off(warning, settings_at(warning, self._plain, self._disk))

    def _keeps_text(self, base: StoredBase, unit: TranslationUnit) -> bool:
        """Whether the project's other code reads the same with the base's macros defined from the start."""
        rest = self._preprocess_after(base, [])
        tracked = (self._plain.visits[number] for number in unit.tracked())
        return all(_twins_of(each, rest) for each in tracked if each.path not in base.inputs and each.has_code())

    def _preprocess_after(self, base: StoredBase | None, flags: list[str]) -> Preprocessed:
        """It has no visits if the preprocessor fails."""
        macros = ["-include", base.stem + MACROS] if base else []
        finished = self._request.compiler.preprocess([*macros, *flags, *self._arguments, "-w"])
        return Preprocessed(b"" if finished.status else finished.stdout)

    def _write_slices(self, unit: TranslationUnit, whole: set[str]) -> list[str]:
        """Write those of all but the `whole` headers, and return the flags that make the compiler find them first."""
        in_base = set(self._base.inputs if self._base else ())
        if (whole | in_base).issuperset(visit.path for visit in unit.visits if visit.kind == GENERATED):
            return []
        from odsbuild.cxx.trimming.choice import SliceSet

        request = self._request
        slices = SliceSet(unit, request.notes, in_base, whole).slices
        texts = {f"headers/{header.spelling}": made.text for header, made in slices.items()}
        # Apart from the file's own and from another check's, which may need one of these headers whole.
        name = f".{digest_fields(*texts)}"
        texts.update((f"parts/{path}", part) for made in slices.values() for path, part in made.parts.items())
        request.workspace.write_slices({f"{name}/{path}": text for path, text in texts.items()})
        directory = f"{request.workspace.slices}/{name}"
        return request.command.searching_first(f"{directory}/headers", f"{directory}/parts") if slices else []


def _twins_of(visit: FileVisit, other: Preprocessed) -> list[FileVisit]:
    """The visits of another run that have the same file and tokens."""
    return [each for each in other.by_path.get(visit.path, ()) if are_alike(visit, each)]
