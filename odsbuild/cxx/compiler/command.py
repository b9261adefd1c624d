"""Understands a GCC or Clang command that compiles one C++ file to an object, and no other."""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.chain import CXX_SUFFIXES, program_length, without_carriers
from odsbuild.cxx.compiler.response_files import expand
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.support.depfile import escape
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

DIRECTORY_OPTIONS = ("-iquote", "-I", "-isystem", "-idirafter")  # in the order of the search
_FORCED_OPTIONS = ("-include", "-imacros")
_JOINED_OR_SEPARATE = ("-o", "-x", "-D", "-U", "-MF", "-MT", "-MQ", "-isysroot", *DIRECTORY_OPTIONS, *_FORCED_OPTIONS)
_SEPARATE = {"-target", "-arch", "--sysroot", "--param", "-Xclang", "-include-pch", "-B", "-resource-dir"}
_HARMLESS = {
    *("-w", "-pipe", "-pthread", "-ansi", "-nostdinc", "-nostdinc++", "-nostdlibinc", "-no-canonical-prefixes"),
    *("-pie", "-no-pie", "-rdynamic", "-static", "-static-libgcc", "-static-libstdc++", "--no-default-config"),
}
_HARMLESS_PREFIXES = (
    *("-W", "-f", "-m", "-O", "-g", "-std=", "--std=", "-stdlib=", "-pedantic", "-Qunused-arguments"),
    *("--target=", "--sysroot=", "--param=", "--gcc-toolchain=", "--gcc-install-dir=", "-B", "-resource-dir="),
)
# What may be forwarded to the assembler and to the preprocessor.
_HARMLESS_FORWARDED = {
    "-Wa": ("--noexecstack", "-mbig-obj", "-mrelax-relocations=", "--compress-debug-sections", "--gdwarf-", "--crel"),
    "-Wp": ("-D", "-U"),
}
# These read the file that they name, and no other.
_LIST_OPTIONS = (
    *("-fsanitize-ignorelist=", "-fsanitize-blacklist=", "-fsanitize-system-ignorelist="),
    *("-fsanitize-coverage-allowlist=", "-fsanitize-coverage-ignorelist=", "-fbasic-block-sections=list="),
    *("-fxray-attr-list=", "-fxray-always-instrument=", "-fxray-never-instrument="),
)
_PATH_MAP_OPTIONS = ("-fdebug-prefix-map=", "-ffile-prefix-map=", "-fmacro-prefix-map=", "-fdebug-compilation-dir=")
_MODULE_MAPPER = "-fmodule-mapper="
_MODULE_MAP = "-fmodule-map-file="
# With these, Clang's preprocessor holds each #include against maps of modules. That is Bazel's `layering_check`.
_LAYERING_OPTIONS = (_MODULE_MAP, "-fmodule-name=", "-fmodules-strict-decluse", "-fmodules-decluse")
_MAPS_FROM_HERE = ("-Xclang", "-fmodule-map-file-home-is-cwd")
_NO_CXX_MODULES = "-fno-cxx-modules"
# They shape debug information, and do not ask for it.
_DEBUG_DETAILS = ("-gno-", "-gsplit", "-ggnu-pub", "-gpub", "-gz", "-gcolumn-info", "-gstrict-dwarf", "-grecord-")
_NO_OBJECT = {"-E": "preprocessing", "-M": "preprocessing", "-MM": "preprocessing", "-S": "no_object"}
_REFUSED_PREFIXES = {
    "precompiled_header": ("-emit-pch", "-fpch-preprocess", "-fpch-deps"),
    "no_object": ("-fsyntax-only", "-emit-", "--analyze"),
    "modules": ("-fmodule", "-fcxx-modules", "-fimplicit-module", "-fprebuilt-", "-fdeps-", "--precompile"),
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
        *("-mllvm", "-I-", "-fpreprocessed", "-fdirectives-only", "-finput-charset", "-fms-compat"),
        *("-fuse-line-directives", "-fminimize-whitespace", "-frewrite-", "-fkeep-system-includes", "-gcc-"),
    ),
}
_REFUSED = tuple(prefix for prefixes in _REFUSED_PREFIXES.values() for prefix in prefixes)
_REFUSED_VARIABLES = ("DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CCC_OVERRIDE_OPTIONS", "GCC_COMPARE_DEBUG")
_COLOUR_PREFIXES = ("-fdiagnostics-color", "-fno-diagnostics-color", "-fcolor-diagnostics", "-fno-color-diagnostics")


class CompileCommand:
    """A command that compiles one C++ file. Raises PassThroughError if any part is not known to be safe."""

    def __init__(self, argv: list[str]) -> None:
        length = program_length(argv)
        # The compiler, after any other launchers.
        self.program = argv[:length]
        self.bare_program = without_carriers(self.program)
        # The words after the compiler, as they were given.
        self.given_arguments = argv[length:]
        # All but -c, -o and the depfile options, in order.
        self.arguments: list[str] = []
        # The same, less the source file.
        self.flags: list[str] = []
        # Those of them that may change which programs run and where they search.
        self.toolchain_arguments: list[str] = []
        self.source = ""
        self.output = ""
        self.include_directories: list[str] = []
        self.forced_includes: list[str] = []
        # The file that -include-pch names. Others are found beside a forced include.
        self.precompiled_header = ""
        # The files that options name, such as a sanitizer's list.
        self.option_files: list[str] = []
        # The options for modules, in a command that can use none. Only the user's own file needs them.
        self.module_arguments: list[str] = []
        # The maps that they name, if they ask for a check of layering.
        self.module_maps: list[str] = []
        self._has_quote_directories = False
        self._language = ""
        self._depfile_options: dict[str, str] = {}
        self._targets: list[str] = []
        self.defines_ndebug = False
        self._parse(expand(argv[length:]))

    @property
    def is_exact(self) -> bool:
        """Whether nothing was asked for that puts source locations in the object."""
        records_locations = any(flag.startswith(("-fsanitize=", "-flto")) for flag in self.arguments)
        return self.defines_ndebug and not has_debug_information(self.arguments) and not records_locations

    @property
    def warning_flags(self) -> list[str]:
        return [flag for flag in self.flags if flag.startswith("-W") and not flag.startswith(("-Wp,", "-Wa,", "-Wl,"))]

    @property
    def is_unoptimised(self) -> bool:
        levels = [flag for flag in self.arguments if flag.startswith("-O")]
        orders = [flag for flag in self.arguments if flag.endswith("toplevel-reorder")]
        return levels[-1:] in ([], ["-O0"]) or orders[-1:] == ["-fno-toplevel-reorder"]

    @property
    def outputs(self) -> list[str]:
        """The object, and the file of split debug information that the compiler may write beside it."""
        return list(dict.fromkeys([self.output, os.path.splitext(self.output)[0] + ".dwo"]))

    @property
    def depfile(self) -> str:
        if not self._depfile_options.keys() & {"-MD", "-MMD"}:
            return ""
        return self._depfile_options.get("-MF") or os.path.splitext(self.output)[0] + ".d"

    def depfile_text(self, dependencies: list[str]) -> bytes:
        # All at once, as there are hundreds. No path holds a zero.
        names = escape("\0".join(dependencies)).split("\0") if dependencies else []
        text = " \\\n  ".join([" ".join(self._targets or [escape(self.output)]) + ":", *names]) + "\n"
        if "-MP" in self._depfile_options:
            text += "".join(f"{name}:\n" for name in names if name != escape(self.source))
        return os.fsencode(text)

    def for_source(
        self, source: str, output: str, first: Sequence[str] = (), last: Sequence[str] = ()
    ) -> CompileCommand:
        """The same command for another source file, with no depfile, and with more flags around its own."""
        own = [source if word == self.source else word for word in self.arguments]
        return CompileCommand([*self.program, *first, *own, *last, "-c", "-o", output])

    def searching_first(self, directory: str, *others: str) -> list[str]:
        """The flags that put a directory ahead of all the command's own, and some `others` ahead of its -I ones."""
        return [*["-iquote", directory] * self._has_quote_directories, *(f"-I{each}" for each in (directory, *others))]

    def colour_as_on_terminal(self) -> None:
        """Ask for colours. The compiler cannot see the terminal, because its messages are collected."""
        if not any(flag.startswith(_COLOUR_PREFIXES) for flag in self.arguments):
            self.arguments.append("-fdiagnostics-color=always")
            self.flags.append("-fdiagnostics-color=always")

    def _parse(self, arguments: list[str]) -> None:
        if _maps_no_module(arguments):
            idle = ("-fmodules-ts", _MODULE_MAPPER, "-fdeps-format=")
            self.module_arguments = [word for word in arguments if word.startswith(idle)]
            arguments = [word for word in arguments if not word.startswith(idle)]
        elif maps := _maps_for_layering(arguments):
            self.module_maps, options, arguments = maps, with_values(arguments), []
            for words in options:
                is_of_layering = words == _MAPS_FROM_HERE or words[0].startswith(_LAYERING_OPTIONS)
                (self.module_arguments if is_of_layering else arguments).extend(words)
        refuse_by_purpose(arguments, os.environ)
        if "-c" not in arguments:
            raise PassThroughError("linking")
        remaining = iter(arguments)
        for argument in remaining:
            if argument in _SEPARATE or argument in _JOINED_OR_SEPARATE:
                value = next(remaining, "")
                spelled = [argument, value]
                if argument == "-Xclang" and value in ("-include", "-include-pch"):
                    spelled += [next(remaining, ""), next(remaining, "")]
                    argument, value = value, spelled[3] if spelled[2] == "-Xclang" else ""
                self._take_option(argument, value, spelled)
            elif argument.startswith(_JOINED_OR_SEPARATE):
                option = next(name for name in _JOINED_OR_SEPARATE if argument.startswith(name))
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
        # The preprocessor takes these after the ordinary -D and -U.
        for part in (part for flag in self.arguments if flag.startswith("-Wp,") for part in flag.split(",")[1:]):
            self._note_option(part[:2], part[2:], [])
        self.output = self.output or os.path.splitext(os.path.basename(self.source))[0] + ".o"
        self._check_files()

    def _check_files(self) -> None:
        if self.source == "-" or (not os.path.isfile(self.source) and os.path.exists(self.source)):
            raise PassThroughError("special_file", self.source)
        for path in filter(None, (self.output, self.depfile)):
            exists = os.path.exists(path)
            if exists and os.path.exists(self.source) and os.path.samefile(path, self.source):
                # GCC refuses this for the object alone, and Clang not at all.
                raise OdsbuildError(f"the output '{path}' is the source file", where="odsbuild-cxx")
            if path == "-" or (exists and not os.path.isfile(path)):
                raise PassThroughError("special_file", path)

    def _take_option(self, option: str, value: str, spelled: list[str]) -> None:
        in_sysroot = option in DIRECTORY_OPTIONS and value.startswith(("=", "$SYSROOT", "-"))
        if not value or in_sysroot or (option == "-Xclang" and value not in ("-fno-pch-timestamp", _NO_CXX_MODULES)):
            raise PassThroughError("unknown_option", " ".join(spelled))
        if option == "-o":
            self.output = value
        elif option == "-MF":
            self._depfile_options[option] = value
        elif option in ("-MT", "-MQ"):
            self._targets.append(value if option == "-MT" else escape(value))
        else:
            self.arguments += spelled
            self.flags += spelled
            self._note_option(option, value, spelled)

    def _note_option(self, option: str, value: str, spelled: list[str]) -> None:
        if option in DIRECTORY_OPTIONS:
            self.include_directories.append(value)
            self._has_quote_directories |= option == "-iquote"
        elif option in _FORCED_OPTIONS:
            self.forced_includes.append(value)
        elif option == "-include-pch":
            self.precompiled_header = value
        elif option in ("-D", "-U"):
            if value.partition("=")[0] == "NDEBUG":
                self.defines_ndebug = option == "-D"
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
        if self._language != "c++" and (self._language or not path.endswith(CXX_SUFFIXES)):
            raise PassThroughError("not_cxx", path)
        self.source = path
        self.arguments.append(path)

    def _take_flag(self, flag: str) -> None:
        receiver, *forwarded = flag.split(",")
        allowed = _HARMLESS_FORWARDED.get(receiver, ("",))
        is_forwarded_safely = all(part.startswith(allowed) and part not in ("-D", "-U") for part in forwarded)
        if not is_forwarded_safely or (flag not in _HARMLESS and not flag.startswith(_HARMLESS_PREFIXES)):
            raise PassThroughError("unknown_option", flag)
        self.arguments.append(flag)
        self.flags.append(flag)
        if flag.startswith(_LIST_OPTIONS):
            self.option_files += files_named_in(flag)
        elif not flag.startswith(("-Wp,", "-frandom-seed=", *_PATH_MAP_OPTIONS)):
            if files_named_in(flag):
                raise PassThroughError("other_files", flag)
            if not flag.startswith("-W"):
                self.toolchain_arguments.append(flag)


def has_debug_information(flags: list[str]) -> bool:
    levels = [flag for flag in flags if flag.startswith("-g") and not flag.startswith(_DEBUG_DETAILS)]
    return bool(levels) and levels[-1] not in ("-g0", "-ggdb0")


def files_named_in(flag: str) -> list[str]:
    """The files that an option may name: after any `=` in it, or between its commas."""
    values = []
    while "=" in flag:
        flag = flag.partition("=")[2]
        values += [flag, *flag.split(",")]
    return list(filter(os.path.isfile, dict.fromkeys(values)))


def _maps_no_module(arguments: list[str]) -> bool:
    """Whether GCC is given a map of modules that names none, as CMake writes for C++20 without modules."""
    maps = [read_bytes(word[len(_MODULE_MAPPER) :]) for word in arguments if word.startswith(_MODULE_MAPPER)]
    return bool(maps) and all(
        text is not None and all(line.startswith(b"$root ") for line in text.splitlines() if line) for text in maps
    )


def _maps_for_layering(arguments: list[str]) -> list[str]:
    """Clang's maps of modules, unless the language has modules, so that an #include may become an import."""
    maps = [word[len(_MODULE_MAP) :] for word in arguments if word.startswith(_MODULE_MAP)]
    standard = next((word for word in reversed(arguments) if word.startswith(("-std=", "--std="))), "") if maps else ""
    return maps if _NO_CXX_MODULES in arguments or "++1" in standard else []


def with_values(words: list[str]) -> list[tuple[str, ...]]:
    """The words, with each option and its separate value as one."""
    remaining = iter(words)
    takes_value = {*_SEPARATE, *_JOINED_OR_SEPARATE}
    return [(word, next(remaining, "")) if word in takes_value else (word,) for word in remaining]


def refuse_by_purpose(arguments: list[str], environment: Mapping[str, str]) -> None:
    """Raises PassThroughError if the compile would make or read more than odsbuild follows."""
    for argument in arguments:
        if argument in _NO_OBJECT:
            raise PassThroughError(_NO_OBJECT[argument], argument)
    refused = [argument for argument in arguments if argument.startswith(_REFUSED)]
    for reason, prefixes in _REFUSED_PREFIXES.items():
        for argument in refused:
            if argument.startswith(prefixes):
                raise PassThroughError(reason, argument)
    for variable in _REFUSED_VARIABLES:
        if environment.get(variable):
            raise PassThroughError("environment", variable)


def output_named_in(argv: list[str]) -> str:
    """The object that a command which was not understood seems to write, if any."""
    return argv[argv.index("-o") + 1] if "-c" in argv and "-o" in argv[:-1] else ""
