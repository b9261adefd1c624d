"""Understands a GCC or Clang command that compiles one C++ file to an object, and no other."""

from __future__ import annotations

import os

from odsbuild.support.depfile import escape
from odsbuild.support.process import find_program

_CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP")
_COMPILER_NAMES = {"c++", "g++", "clang++", "cc", "gcc", "clang"}
# They only cache, so the preprocessor is run without them.
_CACHES = {"ccache", "sccache"}

_DIRECTORY_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_FORCED_OPTIONS = ("-include", "-imacros")
_JOINED_OR_SEPARATE = ("-o", "-x", "-D", "-U", "-MF", "-MT", "-MQ", "-isysroot", *_DIRECTORY_OPTIONS, *_FORCED_OPTIONS)
_SEPARATE = {"-target", "-arch", "--sysroot", "--param", "-Xclang"}
_HARMLESS = {"-w", "-pipe", "-pthread", "-ansi", "-nostdinc", "-nostdinc++", "-nostdlibinc", "-no-canonical-prefixes"}
_HARMLESS_PREFIXES = (
    *("-W", "-f", "-m", "-O", "-g", "-std=", "--std=", "-stdlib=", "-pedantic", "-Qunused-arguments"),
    *("--target=", "--sysroot=", "--param=", "--gcc-toolchain=", "--gcc-install-dir="),
)
_HARMLESS_FORWARDED = ("-Wa,--noexecstack", "-Wa,-mbig-obj", "-Wp,-D_FORTIFY_SOURCE=", "-Wp,-U_FORTIFY_SOURCE")
_NO_OBJECT = {"-E": "preprocessing", "-M": "preprocessing", "-MM": "preprocessing", "-S": "no_object"}
_REFUSED_PREFIXES = {
    "no_object": ("-fsyntax-only", "-emit-", "--analyze"),
    "response_file": ("@",),
    "modules": ("-fmodule", "-fcxx-modules", "-fimplicit-module", "-fprebuilt-", "-fdeps-", "--precompile"),
    "precompiled_header": ("-include-pch", "-fpch-preprocess", "-fpch-deps"),
    "other_files": (
        *("--coverage", "-ftest-coverage", "-fprofile-arcs", "-fprofile-use", "-fprofile-instr-use", "-fprofile-list"),
        *("-fprofile-generate", "-fprofile-sample", "-fauto-profile", "-fbranch-probabilities", "-fcoverage-mapping"),
        *("-fdump-", "-fstack-usage", "-fcallgraph-info", "-fopt-info", "-ftime-", "-fmem-report", "-fproc-stat"),
        *("-fsave-optimization-record", "-foptimization-record", "-fplugin", "-fpass-plugin", "-fthin", "-save-temps"),
        *("-fdiagnostics-format", "-fdiagnostics-add-output", "-fdiagnostics-set-output", "-gen-", "-fcompare-debug"),
    ),
    # With these, the object holds unused declarations or the command line itself.
    "unused_code_matters": (
        *("-fkeep-inline", "-fkeep-static-functions", "-femit-all-decls", "-fno-eliminate-unused-debug-types"),
        *("-grecord-command-line", "-frecord-command-line", "-gcodeview", "-fno-weak"),
    ),
    "unknown_option": (
        *("-Wa,", "-Wp,", "-mllvm", "-I-", "-fpreprocessed", "-fdirectives-only", "-finput-charset", "-fms-compat"),
        *("-fuse-line-directives", "-fminimize-whitespace", "-frewrite-", "-fkeep-system-includes", "-gcc-"),
    ),
}
_REFUSED_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CCC_OVERRIDE_OPTIONS", "GCC_COMPARE_DEBUG")
_COLOUR_PREFIXES = ("-fdiagnostics-color", "-fno-diagnostics-color", "-fcolor-diagnostics", "-fno-color-diagnostics")


class PassThroughError(Exception):
    """The command is left to the compiler. `reason` names a counter."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class CompileCommand:
    """A command that compiles one C++ file. Raises PassThroughError if any part is not known to be safe."""

    def __init__(self, argv: list[str]) -> None:
        length = _program_length(argv)
        # The compiler, after any other launchers.
        self.program = argv[:length]
        # All but -c, -o and the depfile options, in order.
        self.arguments: list[str] = []
        # Those of them that may change which programs run and where they search.
        self.toolchain_arguments: list[str] = []
        self.source = ""
        self.output = ""
        self.include_directories: list[str] = []
        self.forced_includes: list[str] = []
        self.has_quote_directories = False
        self._language = ""
        self._depfile_options: dict[str, str] = {}
        self._targets: list[str] = []
        self._defines_ndebug = False
        self._parse(argv[length:])

    @property
    def bare_program(self) -> list[str]:
        return [word for word in self.program[:-1] if os.path.basename(word) not in _CACHES] + self.program[-1:]

    @property
    def is_exact(self) -> bool:
        """Whether nothing was asked for that puts source locations in the object."""
        records_locations = any(flag.startswith(("-fsanitize=", "-flto")) for flag in self.arguments)
        return self._defines_ndebug and not self._has_debug_info and not records_locations

    @property
    def is_unoptimised(self) -> bool:
        levels = [flag for flag in self.arguments if flag.startswith("-O")]
        orders = [flag for flag in self.arguments if flag.endswith("toplevel-reorder")]
        return levels[-1:] in ([], ["-O0"]) or orders[-1:] == ["-fno-toplevel-reorder"]

    @property
    def outputs(self) -> list[str]:
        splits = [flag for flag in self.arguments if flag.startswith(("-gsplit-dwarf", "-gno-split-dwarf"))]
        if self._has_debug_info and splits and splits[-1] in ("-gsplit-dwarf", "-gsplit-dwarf=split"):
            return [self.output, os.path.splitext(self.output)[0] + ".dwo"]
        return [self.output]

    @property
    def depfile(self) -> str:
        if not self._depfile_options.keys() & {"-MD", "-MMD"}:
            return ""
        return self._depfile_options.get("-MF") or os.path.splitext(self.output)[0] + ".d"

    def depfile_text(self, dependencies: list[str]) -> bytes:
        names = [escape(path) for path in dependencies]
        text = " \\\n  ".join([" ".join(self._targets or [escape(self.output)]) + ":", *names]) + "\n"
        if "-MP" in self._depfile_options:
            text += "".join(f"{name}:\n" for name in names[1:])
        return os.fsencode(text)

    def colour_as_on_terminal(self) -> None:
        """Ask for colours. The compiler cannot see the terminal, because its messages are collected."""
        if not any(flag.startswith(_COLOUR_PREFIXES) for flag in self.arguments):
            self.arguments.append("-fdiagnostics-color=always")

    @property
    def _has_debug_info(self) -> bool:
        levels = [
            flag for flag in self.arguments if flag.startswith("-g") and not flag.startswith(("-gno-", "-gsplit"))
        ]
        return bool(levels) and levels[-1] not in ("-g0", "-ggdb0")

    def _parse(self, arguments: list[str]) -> None:
        _refuse_by_purpose(arguments)
        remaining = iter(arguments)
        for argument in remaining:
            option = next((name for name in _JOINED_OR_SEPARATE if argument.startswith(name)), "")
            if argument in _SEPARATE or (option and argument == option):
                value = next(remaining, "")
                self._take_option(argument, value, [argument, value])
            elif option:
                self._take_option(option, argument[len(option) :], [argument])
            elif argument in ("-MD", "-MMD", "-MP"):
                self._depfile_options[argument] = ""
            elif not argument.startswith("-"):
                self._take_source(argument)
            elif argument != "-c":
                self._take_flag(argument)
        if not self.source:
            raise PassThroughError("not_one_source")
        if self._depfile_options.keys() | self._targets and not self.depfile:
            raise PassThroughError("unknown_option", "a depfile option without -MD")
        self.output = self.output or os.path.splitext(os.path.basename(self.source))[0] + ".o"
        for path in filter(None, (self.source, self.output, self.depfile)):
            if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
                raise PassThroughError("special_file", path)
        if any(flag.startswith("-gsplit-dwarf") for flag in self.arguments) and "-g0" not in self.arguments:
            if not self._has_debug_info:  # Older compilers take it to imply -g.
                raise PassThroughError("other_files", "-gsplit-dwarf without -g")

    def _take_option(self, option: str, value: str, spelled: list[str]) -> None:
        in_sysroot = option in _DIRECTORY_OPTIONS and value.startswith(("=", "$SYSROOT", "-"))
        if not value or in_sysroot or (option == "-Xclang" and value != "-fno-pch-timestamp"):
            raise PassThroughError("unknown_option", " ".join(spelled))
        if option == "-o":
            self.output = value
        elif option == "-MF":
            self._depfile_options[option] = value
        elif option in ("-MT", "-MQ"):
            self._targets.append(value if option == "-MT" else escape(value))
        else:
            self.arguments += spelled
            self._note_option(option, value, spelled)

    def _note_option(self, option: str, value: str, spelled: list[str]) -> None:
        if option in _DIRECTORY_OPTIONS:
            self.include_directories.append(value)
            self.has_quote_directories |= option == "-iquote"
        elif option in _FORCED_OPTIONS:
            self.forced_includes.append(value)
        elif option in ("-D", "-U"):
            if value.partition("=")[0] == "NDEBUG":
                self._defines_ndebug = option == "-D"
        elif option == "-x":
            self._language = value
        else:
            self.toolchain_arguments += spelled

    def _take_source(self, path: str) -> None:
        if self.source:
            raise PassThroughError("not_one_source")
        if self._language.endswith("-header") or (not self._language and path.endswith((".h", ".hpp", ".hh", ".hxx"))):
            raise PassThroughError("precompiled_header", path)
        if self._language.endswith("-module") or path.endswith((".cppm", ".ixx")):
            raise PassThroughError("modules", path)
        if self._language != "c++" and (self._language or not path.endswith(_CXX_SUFFIXES)):
            raise PassThroughError("not_cxx", path)
        self.source = path
        self.arguments.append(path)

    def _take_flag(self, flag: str) -> None:
        if flag not in _HARMLESS and not flag.startswith(_HARMLESS_PREFIXES):
            raise PassThroughError("unknown_option", flag)
        value = flag.partition("=")[2]
        if os.path.isfile(value) and not flag.startswith("-frandom-seed="):
            raise PassThroughError("other_files", flag)
        self.arguments.append(flag)
        if not flag.startswith(("-W", "-frandom-seed=")):
            self.toolchain_arguments.append(flag)


def _program_length(argv: list[str]) -> int:
    """How many words name the compiler and the launchers before it."""
    length = 1
    for index, word in enumerate(argv[1:], 1):
        if word.startswith(("-", "@")) or word.endswith(_CXX_SUFFIXES):
            break
        if find_program(word) or not _COMPILER_NAMES.isdisjoint(os.path.basename(word).split("-")):
            length = index + 1
    return length


def _refuse_by_purpose(arguments: list[str]) -> None:
    for argument in arguments:
        if argument in _NO_OBJECT:
            raise PassThroughError(_NO_OBJECT[argument], argument)
    for reason, prefixes in _REFUSED_PREFIXES.items():
        for argument in arguments:
            if argument.startswith(prefixes) and not (
                argument.startswith(_HARMLESS_FORWARDED) and argument.count(",") == 1
            ):
                raise PassThroughError(reason, argument)
    if "-c" not in arguments:
        raise PassThroughError("linking")
    for variable in _REFUSED_VARIABLES:
        if os.environ.get(variable):
            raise PassThroughError("environment", variable)


def output_named_in(argv: list[str]) -> str:
    """The object that a command which was not understood seems to write, if any."""
    return argv[argv.index("-o") + 1] if "-c" in argv and "-o" in argv[:-1] else ""
