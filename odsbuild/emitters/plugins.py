"""Loads a plug-in from the very bytes that its key is made of, and finds all the files behind it."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from odsbuild.emitters.context import Emitter
from odsbuild.emitters.failures import load_failure
from odsbuild.emitters.guard import guarded
from odsbuild.emitters.visible_records import UndeclaredReadError
from odsbuild.support.disk import Disk
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import python_files, signature
from odsbuild.support.startup import load_site

_MAIN_MODULE = "odsbuild_plugin"
_PACKAGE_FILE = "__init__.py"
_NEVER_OWN = frozenset(("odsbuild", *sys.stdlib_module_names))


class Plugin:
    """The loaded emitters of one Python file or entry point.

    `spec` is the path of a file, or the `module:name` of an entry point.

    files: all that decides what it does, with the files whose absence does.
    search_path: the folders of installed packages, each with a signature that installing one changes.
    packages: the modules in each folder that is, or could become, one of its own packages.
    Its own modules are in `sys.modules`, and its folders in `sys.path`, only while it is active.
    """

    def __init__(self, spec: str, disk: Disk) -> None:
        self._disk = disk
        self._directory = os.path.dirname(spec) if os.path.isabs(spec) else None
        self._sources: dict[str, str] = {}  # of its own modules, by name
        self._modules: dict[str, ModuleType] = {}
        self._met = set(_NEVER_OWN)
        self.files: dict[str, None] = {}
        self.packages: dict[str, list[str]] = {}
        load_site()
        self.search_path = {folder: signature(folder) for folder in sys.path}
        self._path = sys.path.copy()
        self._is_loaded = False
        try:
            self.emitters = self._load(spec)
        except (OdsbuildError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise load_failure(error, spec, self.own_files) from None
        self._is_loaded = True

    @property
    def own_files(self) -> set[str]:
        return set(self._sources.values())

    @contextmanager
    def active(self) -> Iterator[None]:
        hidden = {name: sys.modules.pop(name) for name in self._sources if name in sys.modules}
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        usual_path, sys.path = sys.path, self._path
        try:
            # Standard output may be the generated file, or a command's JSON.
            with redirect_stdout(sys.stderr):
                yield
        finally:
            self._path, sys.path = sys.path, usual_path
            sys.meta_path.remove(self)
            self._modules = {name: sys.modules.pop(name) for name in self._sources if name in sys.modules}
            sys.modules.update(hidden)

    # The import system's finder and loader.

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        for folder in self._added_folders(name, sys.path) if path is None else ():
            if name not in self._sources and PathFinder.find_spec(name, [folder]):
                if self._is_loaded:
                    hint = "extend `sys.path` at the top of the file, and use an `import` statement"
                    raise UndeclaredReadError(f"it imports '{name}' from {folder}", hint)
                self._look_in([folder], name)
        if name not in self._sources:
            return None
        return importlib.util.spec_from_file_location(name, self._sources[name], loader=self)  # type: ignore[arg-type]

    def is_package(self, name: str) -> bool:
        return name != _MAIN_MODULE and os.path.basename(self._sources[name]) == _PACKAGE_FILE

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = self._sources[module.__name__]
        exec(compile(self._disk.read(path) or b"", path, "exec", dont_inherit=True), vars(module))

    def _load(self, spec: str) -> dict[str, Emitter]:
        name = self._find(spec)
        with self.active(), guarded(self.own_files, self._track):
            module = importlib.import_module(name)
        # Its functions import only later.
        for top in sorted(self._met):
            self._look_in(self._added_folders(top, self._path), top)
        emitters: dict[str, Emitter] = {}
        for value in vars(module).values():
            if isinstance(value, Emitter) and emitters.setdefault(value.name, value) is not value:
                raise OdsbuildError(f"two emitters are named '{value.name}'", where=spec, hint="rename one of them")
        if not emitters:
            raise OdsbuildError("this defines no emitter", where=spec, hint="put @emitter(...) on a function")
        for emitter in emitters.values():
            code = getattr(emitter.function, "__code__", None)
            beside = os.path.dirname(code.co_filename if code else self._sources[name])
            for path in [os.path.normpath(os.path.join(beside, file)) for file in emitter.files]:
                if self._disk.read(path) is None:
                    message = f"the emitter '{emitter.name}' declares {path}, which cannot be read"
                    raise OdsbuildError(message, where=spec, hint="`files` are relative to the emitter's own file")
                self.files[path] = None
        return emitters

    def _find(self, spec: str) -> str:
        """Collect the files, and return the name of the module to import."""
        if self._directory is not None:
            if self._disk.read(spec) is None:
                raise OdsbuildError(
                    "cannot read this emitter file", where=spec, hint="check `emitters` in odsbuild.toml"
                )
            self._adopt({_MAIN_MODULE: spec})
            return _MAIN_MODULE
        name = spec.partition(":")[0].strip()
        top = name.partition(".")[0]
        self._met.add(top)
        self._adopt(_modules_in(top, _installed_files(top)))
        return name

    def _track(self, path: str) -> bool:
        """A file that it reads while it is imported is part of its source."""
        self._disk.read(path)
        self.files[path] = None
        return True

    def _adopt(self, sources: dict[str, str]) -> None:
        self._sources.update(sources)
        self.files.update(dict.fromkeys(sources.values()))
        for path in sources.values():
            for top in _imports(self._disk.read(path) or b"", path):
                if top not in self._met:
                    self._met.add(top)
                    self._follow(top)

    def _follow(self, top: str) -> None:
        self._look_in([*filter(None, [self._directory]), *self._added_folders(top, self._path)], top)
        if top not in self._sources:
            self.files.update(dict.fromkeys(_installed_files(top)))

    def _added_folders(self, top: str, path: list[str]) -> list[str]:
        """Those that the plug-in has put in `sys.path`, and that an import of this name gets as far as."""
        added = [] if top in _NEVER_OWN else [at for at, folder in enumerate(path) if folder not in self.search_path]
        return [os.path.abspath(path[at]) for at in added if not PathFinder.find_spec(top, path[:at])]

    def _look_in(self, folders: list[str], top: str) -> None:
        for stem in (os.path.join(folder, top) for folder in folders if top not in self._sources):
            self.files[f"{stem}.py"] = None
            if self._disk.read(f"{stem}.py") is not None:
                self._adopt({top: f"{stem}.py"})
            else:
                found = self.packages[stem] = python_files(stem)
                self.files.update(dict.fromkeys(found))
                self._adopt(_modules_in(top, found, stem))


def _imports(source: bytes, path: str) -> list[str]:
    """The top-level names that a file imports, inside its functions too."""
    try:
        tree = ast.parse(source, path)
    except (SyntaxError, ValueError):
        return []  # importing it reports this
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return [name.partition(".")[0] for name in names]


def _installed_files(top: str) -> list[str]:
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is not None and spec.submodule_search_locations:
        return [path for folder in spec.submodule_search_locations for path in python_files(folder)]
    return [spec.origin] if spec is not None and spec.origin and spec.has_location else []


def _modules_in(top: str, files: list[str], root: str = "") -> dict[str, str]:
    """By name. A directory with no __init__.py gets an empty one."""
    modules = {}
    for path in (path for path in files if path.endswith(".py")):
        stem = path.removesuffix(".py")
        folder = root or stem[: (stem + "/").rindex(f"/{top}/") + len(top) + 1]
        parts = [top, *filter(None, stem[len(folder) :].split("/"))]
        for depth in range(1, len(parts)):
            modules[".".join(parts[:depth])] = os.path.join(folder, *parts[1:depth], _PACKAGE_FILE)
        if parts[-1] != "__init__":
            modules[".".join(parts)] = path
    return modules
