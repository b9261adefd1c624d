"""Finding MLIR: the tblgen to run, and the include directory that belongs to it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from odsbuild.support.errors import UsageError
from odsbuild.support.process import find_program, run

TBLGEN_VARIABLE = "ODSBUILD_TBLGEN"
INSTALL_HINT = (
    "install MLIR with `sudo apt-get install mlir-22-tools libmlir-22-dev llvm-22-dev`, "
    "`conda install -c conda-forge mlir` or `brew install llvm`, "
    f"or name your own with `tblgen` in odsbuild.toml or ${TBLGEN_VARIABLE}"
)
_LANDMARK = "mlir/IR/OpBase.td"
# Homebrew keeps LLVM off PATH.
_KEG_CONFIGS = ("/opt/homebrew/opt/llvm/bin/llvm-config", "/usr/local/opt/llvm/bin/llvm-config")


@dataclass(frozen=True)
class Mlir:
    """An installation of MLIR: its tblgen, its .td files and its libraries."""

    tblgen: str
    origin: str  # how it was found
    include_dirs: tuple[str, ...]
    library_dir: str | None


class ToolNotFoundError(UsageError):
    """There is no tblgen where one was asked for."""

    pass


def find_mlir(setting: str | None = None, *, where: str = "odsbuild") -> Mlir:
    """Look at the setting, the environment, PATH and llvm-config, in that order. `where` locates the setting."""
    for name, origin in ((setting, "the `tblgen` setting"), (os.environ.get(TBLGEN_VARIABLE), f"${TBLGEN_VARIABLE}")):
        if name:
            tblgen = find_program(name) or (_search()[0] if name == "mlir-tblgen" else None)
            if tblgen is None:
                message = f"cannot find the program '{name}' that {origin} names"
                hint = (
                    "it is not an executable file" if os.path.exists(name) else f"correct the name, or {INSTALL_HINT}"
                )
                raise ToolNotFoundError(message, where=where, hint=hint)
            return _installation(tblgen, origin)
    tblgen, origin = _search()
    if tblgen is None:
        raise ToolNotFoundError("cannot find mlir-tblgen", where=where, hint=INSTALL_HINT)
    return _installation(tblgen, origin)


def _search() -> tuple[str | None, str]:
    for tblgen in _on_path("mlir-tblgen"):
        return tblgen, "PATH"
    for config in (*_on_path("llvm-config"), *filter(find_program, _KEG_CONFIGS)):
        if found := find_program(os.path.join(_first_line([config, "--bindir"]), "mlir-tblgen")):
            return found, config
    return None, ""


def _first_line(command: list[str]) -> str:
    try:
        return os.fsdecode(run(command).stdout).partition("\n")[0]
    except OSError:
        return ""


def _on_path(name: str) -> list[str]:
    """The plain name first, then versioned ones from the newest down."""
    versions = {
        int(match[1])
        for directory in os.get_exec_path()
        if os.path.isdir(directory) and os.access(directory, os.R_OK)
        for file in os.listdir(directory)
        if (match := re.fullmatch(rf"{name}-(\d+)", file))
    }
    names = [name, *(f"{name}-{version}" for version in sorted(versions, reverse=True))]
    return [path for path in map(find_program, names) if path]


def _installation(tblgen: str, origin: str) -> Mlir:
    # A wrapper script or a project's own tblgen has no files of its own: it goes with the MLIR of its version.
    prefix, include_dirs = _layout(tblgen)
    if not include_dirs:
        version = _version(tblgen)
        twins = (_layout(other) for other in _on_path("mlir-tblgen") if version in ("", _version(other)))
        prefix, include_dirs = next((twin for twin in twins if twin[1]), (prefix, include_dirs))
    return Mlir(tblgen, origin, include_dirs, os.path.join(prefix, "lib") if include_dirs else None)


def _version(tblgen: str) -> str:
    try:
        match = re.search(rb"LLVM version (\d+)", run([tblgen, "--version"]).stdout)
    except OSError:
        return ""
    return match[1].decode() if match else ""


def _layout(tblgen: str) -> tuple[str, tuple[str, ...]]:
    """The prefix and the include directories of an installed LLVM, or of an LLVM build tree."""
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(tblgen)))
    include = os.path.join(prefix, "include")
    if os.path.isfile(os.path.join(include, _LANDMARK)):
        return prefix, (include,)
    try:
        with open(os.path.join(prefix, "lib/cmake/mlir/MLIRConfig.cmake"), errors="replace") as config:
            listed = re.search(r'set\(MLIR_INCLUDE_DIRS "([^"$]+)"\)', config.read())
    except OSError:
        listed = None
    return prefix, tuple(listed[1].split(";")) if listed else ()
