"""The files as one launch sees them. Each is read once, and the preprocessor runs at most once."""

from __future__ import annotations

from odsbuild.cxx.inputs.clock import changed_since, file_system_time
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.support.disk import Disk
from odsbuild.support.files import FileLock, is_within
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.lazy import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.inputs.include_scan import IncludeScanner
    from odsbuild.cxx.inputs.origins import HeaderOrigins
    from odsbuild.cxx.inputs.scans import ScanCache
    from odsbuild.cxx.slicing.edit import Edit
    from odsbuild.cxx.slicing.unit import DeclarationStore, TranslationUnit
    from odsbuild.cxx.store.history import StoredCompile
    from odsbuild.cxx.text.preprocessed import FileVisit, Preprocessed
    from odsbuild.support.finished import Finished


class CompileView:
    """The inputs of a request from now on. `lock` is its source file's, and is held."""

    def __init__(self, request: CompileRequest, lock: FileLock, disk: Disk | None = None) -> None:
        self.request = request
        self.started_ns = file_system_time(lock)
        self.disk = disk or Disk()
        # The key of the source file's directives, and a stored compile that has the same ones in all its files.
        self.directives = ""
        self.earlier: StoredCompile | None = None
        # Whether that one is known to have used the same declarations.
        self.uses_the_same = False
        # Up to this line of the source file, the generated headers are known to compile whole, as they did then.
        self.sound_line = -1
        # The edit to its headers since then, if that is why it is compiled.
        self.edit: Edit | None = None
        self._precompiled: list[str] | None = None
        self._output: Finished | None = None
        self._preprocessed: Preprocessed | None = None
        self._units: list[TranslationUnit | None] = []
        self._store: DeclarationStore | None = None
        self._origins: HeaderOrigins | None = None
        self._libraries: dict[str, str] = {}

    @cached_property
    def scans(self) -> ScanCache:
        from odsbuild.cxx.inputs.scans import ScanCache

        return ScanCache(self.request.cache, self.disk, self.started_ns, self.request.toolchain.own_directories)

    def adopt(self, earlier: StoredCompile, unit: TranslationUnit, uses_the_same: bool = False) -> None:
        """Take a unit that was worked out from an earlier compile's, in place of a run of the preprocessor."""
        self.earlier, self._units, self.uses_the_same = earlier, [unit], uses_the_same

    def has_changed(self, paths: list[str]) -> bool:
        """Whether any of the files was written since this view was opened."""
        return changed_since(self.started_ns, paths)

    def code_of(self, path: str) -> str:
        """A digest of a generated header that an edit to a description leaves alone. Nothing if it has none."""
        content, notes = self.disk.read(path) or b"", self.request.notes
        key = digest_fields(VERSION, "code", digest(content))
        if (stored := notes.get("header", key)) is None:
            from odsbuild.cxx.text.generated import code_digest

            notes.put("header", key, stored := {"code": code_digest(content)})
        return str(stored["code"])

    def scanner(self) -> IncludeScanner:
        from odsbuild.cxx.inputs.include_scan import IncludeScanner

        return IncludeScanner(self.request.command, self.request.toolchain.system_directories, self.scans)

    def precompiled_headers(self) -> list[str]:
        """The project's own, which the command may use. Raises PassThroughError."""
        if self._precompiled is None:
            self._precompiled = self.scanner().precompiled_headers()
        return self._precompiled

    def output(self) -> Finished:
        """The preprocessor's run on the source file."""
        self._output = self._output or self.request.compiler.preprocess()
        return self._output

    def has_clean_layering(self) -> bool:
        """Whether the file may be compiled without its check of layering, if it has one, as that says nothing."""
        return not (self.request.command.module_maps and (self.output().status or self.output().stderr))

    def preprocessed(self) -> Preprocessed | None:
        """None if the preprocessor fails."""
        from odsbuild.cxx.text.preprocessed import Preprocessed

        if self._preprocessed is None and not self.output().status:
            self._preprocessed = Preprocessed(self.output().stdout, self.output().stderr)
        return self._preprocessed if self._preprocessed and self._preprocessed.visits else None

    def unit(self) -> TranslationUnit | None:
        """The source file's unit. None if it cannot be read by declaration, or nothing has a use for that."""
        if not self._units:
            preprocessed = self.preprocessed()
            is_telling = preprocessed and self.request.toolchain.treats_sources_alike
            self._units.append(self.unit_of(preprocessed) if preprocessed and is_telling else None)
        return self._units[0]

    def unit_of(self, preprocessed: Preprocessed) -> TranslationUnit | None:
        from odsbuild.cxx.slicing.unit import TRACKED, LostError, read_unit

        kinds = {visit: self._kind_of(visit) for visit in preprocessed.visits[1:]}
        if set(TRACKED).isdisjoint(kinds.values()) and not self.request.mode.precompiles:
            return None
        try:
            return read_unit(preprocessed, self.store(), kinds.__getitem__)
        except LostError:
            return None

    def store(self) -> DeclarationStore:
        from odsbuild.cxx.slicing.unit import DeclarationStore

        cache = self.request.cache
        self._store = self._store or DeclarationStore(self.request.notes if cache.mode == "off" else cache, self.disk)
        return self._store

    def library_of(self, path: str) -> str:
        """The kind of a header that is the compiler's, LLVM's or MLIR's. Nothing for any other."""
        directory = path[: path.rfind("/") + 1]
        if directory not in self._libraries:
            from odsbuild.cxx.inputs.installed import LIBRARY_FOLDERS
            from odsbuild.cxx.inputs.origins import HeaderOrigins
            from odsbuild.cxx.slicing.unit import LIBRARY, STANDARD

            request, real, own = self.request, self.scans.real_path(directory), self.scans.own_directories
            searched = [("-I", each) for each in request.command.include_directories]
            self._origins = self._origins or HeaderOrigins(request.whole_source, request.state.root, searched, [])
            # Other libraries may be installed beside LLVM.
            llvm = [f"{root}/{name}" for root in self._origins.llvm_directories + own for name in LIBRARY_FOLDERS]
            kinds = [
                kind for kind, roots in ((LIBRARY, llvm), (STANDARD, own)) for root in roots if is_within(real, root)
            ]
            self._libraries[directory] = "".join(kinds[:1])
        return self._libraries[directory]

    def _kind_of(self, visit: FileVisit) -> str:
        from odsbuild.cxx.slicing.unit import GENERATED, LIBRARY, WRITTEN

        is_generated = self.scans.get(visit.path).is_generated
        outermost = visit
        while self.request.command.forced_includes and outermost.parent and outermost.parent.parent:
            outermost = outermost.parent
        if self.request.command.forced_includes and not outermost.runs_before and self.precompiled_headers():
            return LIBRARY  # The compiler reads the project's precompiled header in its place.
        return GENERATED if is_generated else self.library_of(visit.path) or WRITTEN
