"""Writes what turns odsbuild on in a workspace: the programs that Bazel runs, and the .bazelrc fragment."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import TypedDict

from odsbuild.bazel.action import COMPILE, GENERATE
from odsbuild.boot import BAZEL_ACTION
from odsbuild.cache import settings as cache
from odsbuild.support.errors import UsageError
from odsbuild.support.files import is_within, read_bytes, write_if_changed
from odsbuild.support.hashing import digest_fields
from odsbuild.support.process import find_program, run
from odsbuild.support.resources import rules_path
from odsbuild.support.sealed import write_document
from odsbuild.support.startup import quick_command
from odsbuild.trees.bazel import files
from odsbuild.trees.furnishing import program_path, write_program

# rules/bazel/ has these two names too.
_COMPILER_VARIABLE, _GENERATOR_DEFINE = "ODSBUILD_CXX_LAUNCHER", "odsbuild_tblgen_launcher"
# By config: the launcher's name and its options.
_LAUNCHERS = {
    files.DEFAULT_CONFIG: ("odsbuild-cxx", []),
    files.FAST_CONFIG: ("odsbuild-cxx-fast", ["--precompile", "--split"]),
}
_CHOICE_OF_COMPILER = re.compile(
    r"""^\s*(?:build|common)\s[^#\n]*--(repo|action)_env[= ]["']?CC=["']?([^\s"']+)""", re.M
)
_IMPORT = re.compile(r"^\s*(?:try-)?import\s+(\S+)", re.M)
_WRITTEN = "Written by `odsbuild bazel`, which will write it again."
_PACKAGE_MARK = b"# Written by `odsbuild bazel --rules`."


class WorkspaceJson(TypedDict):
    """What `bazel --json` prints."""

    workspace: str
    fragment: str
    compiler: str  # nothing if the project has its own toolchain
    cache: str
    configs: list[str]
    added_import: bool  # whether .bazelrc was edited
    rules: str


def find_workspace() -> Path:
    here = Path.cwd()
    for directory in (here, *here.parents):
        if any((directory / name).is_file() for name in files.WORKSPACE_FILES):
            return directory
    raise UsageError(f"{here} is in no Bazel workspace", hint="run this where MODULE.bazel or WORKSPACE is")


def find_compiler(workspace: Path, name: str | None) -> str:
    """The compiler of that name, or else the one that Bazel would detect."""
    chosen = dict(_CHOICE_OF_COMPILER.findall(_settings_text(workspace / ".bazelrc", workspace, set())))
    name = name or chosen.get("repo") or chosen.get("action") or os.environ.get("CC") or "gcc"
    path = find_program(name)
    if not path or files.OWN_DIRECTORY in path:
        raise UsageError(f"cannot find the compiler '{name}'", hint="name GCC or Clang with --compiler")
    # As Bazel does. Through a link, and with -no-canonical-prefixes, Clang would miss its own headers.
    return os.path.realpath(path) if b"clang" in run([path, "-v"]).stderr else os.path.abspath(path)


def _settings_text(path: Path, workspace: Path, seen: set[Path]) -> str:
    """The text of a .bazelrc, with the files that it imports in their places."""

    def imported(line: re.Match[str]) -> str:
        other = workspace / line[1].replace("%workspace%", str(workspace))
        return "" if other.resolve() in seen else _settings_text(other, workspace, seen)

    seen.add(path.resolve())
    return _IMPORT.sub(imported, os.fsdecode(read_bytes(str(path)) or b""))


def turn_on(workspace: Path, compiler: str, rules: Path | None) -> WorkspaceJson:
    """With no `compiler`, the project's own toolchain calls the launcher. `rules` is a directory for the Starlark."""
    top, state, cache_directory = str(workspace), workspace / files.STATE_NAME, cache.cache_directory()
    if any("\n" in path for path in (top, cache_directory, compiler)):
        raise UsageError("a .bazelrc cannot name a path that holds a line break", where=top)
    environment = {
        cache.DIRECTORY_VARIABLE: cache_directory,
        cache.MODE_VARIABLE: cache.cache_mode(),
        cache.MAX_SIZE_VARIABLE: str(cache.cache_max_size()),
    }
    if rules:
        _write_rules(workspace, rules)
    writable = [str(state), *([cache_directory] if _make_directory(cache_directory) else [])]
    # A package of its own keeps the workspace's globs out of it.
    for name, text in (("BUILD", ""), (".gitignore", "*\n")):
        write_if_changed(str(state / name), text.encode())
    start = [*quick_command(BAZEL_ACTION), top]
    write_program(top, "odsbuild-tblgen", _script([*start, GENERATE], environment))
    shared = [f"--sandbox_writable_path={path}" for path in writable]
    if any(is_within(os.path.realpath(path), "/tmp") for path in (*writable, *filter(os.path.isabs, start))):
        shared.append("--sandbox_add_mount_pair=/tmp")  # Otherwise each sandbox has an empty one.
    shared.append(f"--define={_GENERATOR_DEFINE}={program_path(top, 'odsbuild-tblgen')}")
    lines = [f"# {_WRITTEN}"]
    for config, (name, options) in _LAUNCHERS.items():
        write_program(top, name, _script([*start, COMPILE, *options], environment))
        flags = [*shared, *_toolchain_flags(workspace, config, program_path(top, name), compiler)]
        lines += ["", *(f"build:{config} {shlex.quote(flag)}" for flag in flags)]
    write_if_changed(fragment := str(workspace / files.FRAGMENT), os.fsencode("\n".join([*lines, ""])))
    settings: files.WorkspaceSettings = {"workspace": top, "compiler": compiler, "cache": cache_directory}
    write_document(str(workspace / files.SETTINGS), files.SETTINGS_LABEL, settings)
    return {
        **settings,
        "fragment": fragment,
        "configs": list(_LAUNCHERS),
        "added_import": _add_import(workspace),
        "rules": str(rules or ""),
    }


def _toolchain_flags(workspace: Path, config: str, launcher: str, compiler: str) -> list[str]:
    """Each mode has other command lines or variables, and so other keys in Bazel's caches."""
    if compiler:
        flags = [f"--repo_env=CC={_write_wrapper(workspace, config, launcher, compiler)}"]
        # The wrapper is no input of an action, so another machine would not have it.
        limits = ["no-remote-exec"]
    else:
        flags, limits = [f"--{name}_env={_COMPILER_VARIABLE}={launcher}" for name in ("action", "host_action")], []
    if config == files.FAST_CONFIG:
        flags.append("--noremote_upload_local_results")
        limits.append("no-cache")
    if limits:
        changes = ",".join(f"Cpp.*=+{limit}" for limit in limits)
        flags += ["--incompatible_modify_execution_info_additive", f"--modify_execution_info={changes}"]
    return flags


def _write_wrapper(workspace: Path, config: str, launcher: str, compiler: str) -> Path:
    """What Bazel takes for the compiler. Bazel notices only a change of its path, so each compiler has its own."""
    folder = workspace / files.OWN_DIRECTORY / f"{config}-{digest_fields(compiler)[:8]}"
    wrapper = folder / os.path.basename(compiler)
    write_if_changed(str(wrapper), os.fsencode(_script([launcher, compiler], {})))
    wrapper.chmod(0o755)
    # Bazel has its links look for the linker beside the compiler.
    for linker in (path for pattern in ("ld", "ld.*") for path in Path(compiler).parent.glob(pattern)):
        (folder / linker.name).unlink(missing_ok=True)
        (folder / linker.name).symlink_to(linker)
    return wrapper


def _script(command: list[str], defaults: dict[str, str]) -> str:
    """Bazel clears the environment of its actions, so the script holds the settings. `--action_env` goes before."""
    lines = [f'[ -n "${name}" ] || export {name}={shlex.quote(value)}' for name, value in defaults.items()]
    return "\n".join(["#!/bin/sh", f"# {_WRITTEN}", *lines, f'exec {shlex.join(command)} "$@"', ""])


def _make_directory(path: str) -> bool:
    """Bazel refuses to start a sandbox in which a path that does not exist is to be writable."""
    try:
        os.makedirs(path, exist_ok=True)
    except OSError:
        return False
    return True


def _add_import(workspace: Path) -> bool:
    if files.is_imported(str(workspace)):
        return False
    text = read_bytes(str(workspace / ".bazelrc")) or b"\n"
    with open(workspace / ".bazelrc", "a") as file:
        file.write(("" if text.endswith(b"\n") else "\n") + f"{files.IMPORT_LINE}\n")
    return True


def _write_rules(workspace: Path, directory: Path) -> None:
    """Copy the Starlark package, which names nothing of this machine, and the trait library."""
    if workspace not in directory.parents or directory.is_relative_to(workspace / files.STATE_NAME):
        raise UsageError(f"{directory} cannot be a package of this workspace", hint="try --rules tools/odsbuild")
    is_ours = _PACKAGE_MARK in (read_bytes(str(directory / "BUILD.bazel")) or b"")
    if directory.is_dir() and any(directory.iterdir()) and not is_ours:
        raise UsageError(f"{directory} holds other files", hint="give --rules a new directory")
    for source, target in (
        (Path(rules_path("bazel")), directory),
        (Path(rules_path("include")), directory / "include"),
    ):
        for path in filter(Path.is_file, source.rglob("*")):
            write_if_changed(str(target / path.relative_to(source)), path.read_bytes())
    for script in directory.glob("*.sh"):
        script.chmod(0o755)
