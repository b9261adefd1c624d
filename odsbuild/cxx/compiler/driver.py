"""The one place that starts the compiler."""

from __future__ import annotations

import marshal
import os

from odsbuild.cxx.compiler.command import CompileCommand, has_debug_information
from odsbuild.cxx.compiler.toolchain import Toolchain
from odsbuild.cxx.reasons import PassThroughError
from odsbuild.cxx.text.regex import regex
from odsbuild.support.depfile import parse_depfile
from odsbuild.support.files import read_bytes, remove, signature
from odsbuild.support.finished import Finished
from odsbuild.support.process import QUICK_MEMORY, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# What makes the preprocessor give the output that `text/preprocessed.py` reads.
PREPROCESS = ["-E", "-dD", "-dI"]
# What makes Clang look for unused private fields, and nothing else.
FIND_UNUSED_FIELDS = ["-fsyntax-only", "-Wno-everything", "-Wunused-private-field"]
# Where Clang places a token that a macro has pasted or quoted. Its line is a count of all such tokens so far.
MADE_BY_MACROS = "<scratch space>:"
# The pieces of a split file get these, which only lay out the object.
_SECTION_FLAGS, _OF_GCC, _OF_CLANG = ("-ffunction-sections", "-fdata-sections"), "-fmerge-constants", "-fno-addrsig"
LAYOUT_FLAGS = (*_SECTION_FLAGS, _OF_GCC, _OF_CLANG)

_DEPFILE_TARGET = "object"
# GCC's dump of all its symbols, used or not, or Clang's trace of its work. And a virtual symbol in that dump.
_DUMP = ".dump"
_VIRTUAL = regex(rb"\n([^\s/]++)/\d.*+\n  Type: .*+\n(?:  .*+\n)*?  Visibility:.* virtual\b")
# From Clang 19 on, a trace says where each function is, which tells overloads apart.
_TRACING = ["-ftime-trace-granularity=0", "-ftime-trace-verbose"]
_HAS_TRACING = regex(rb"__clang_major__ (?:19|[2-9]\d)")
# A check compares what the language makes of a header, so these are turned off in it.
_WITHOUT_LOCATIONS, _WITHOUT_SANITIZERS = ["-g0", "-fno-lto"], "-fno-sanitize=all"
_CONSTANT_LOCATIONS = [
    *("-w", "-Wno-builtin-macro-redefined", "-D__LINE__=0", '-D__FILE__=""', '-D__FILE_NAME__=""'),
    *("-D__builtin_LINE()=0", '-D__builtin_FILE()=""'),
]
# LLVM's CMake modules give these to every project, and to its own build, so its generated headers have passed them.
_FATAL_IN_LLVM_TOO = ("-Werror=date-time", "-Werror=unguarded-availability-new")
_WARNINGS_OF_COMMENTS = ("documentation", "everything", "trailing-whitespace", "leading-whitespace")
_ACROSS_FILE_IN_GCC = ("mismatched-tags", "noexcept")
_WARNINGS_OF_FIELDS = ("everything", "all", "most", "unused", "unused-private-field")
# These record every macro, or the text itself.
_RECORDS_TEXT = ("-g3", "-ggdb3", "-fdebug-macro", "-gembed-source")
# The warnings of what nothing uses, the further ones that Clang has, and the flags that may make errors of them.
_OF_DISUSE = ("unused-function", "unused-variable", "unused-const-variable")
_OF_DISUSE_IN_CLANG = (
    *("unused-member-function", "unused-template"),
    *("unneeded-internal-declaration", "unneeded-member-function"),
)
_MAKES_DISUSE_FATAL = r"-Werror(?:=(?:all|most|extra|unused.*|unneeded.*))?"
# Templates are instantiated once, in the precompiled file. Time stamps are left out, since content is compared instead.
_PRECOMPILING_IN_CLANG = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-fno-temp-file"]


class CompilerRun:
    """What a compile printed, the files that it read, and the outputs that it wrote."""

    def __init__(self, finished: Finished, dependencies: list[str], outputs: list[str]) -> None:
        self.finished = finished
        self.dependencies = dependencies
        self.outputs = outputs


class Compiler:
    """The compiler of one command. Only `compile` goes through the command's caches and distributors."""

    def __init__(self, command: CompileCommand, toolchain: Toolchain, is_exact: bool) -> None:
        self._command = command
        self._toolchain = toolchain
        self._is_gcc = toolchain.is_gcc
        self._is_exact = is_exact
        flags = [*toolchain.wrapper_flags, *command.flags]
        self.has_debug_information = any(map(has_debug_information, (toolchain.wrapper_flags, flags)))
        self.sanitizes = any(flag.startswith("-fsanitize") for flag in flags)
        # Whether the object holds the compiler's own form of the code, for the linker to optimise.
        self.defers_code = any(flag.startswith(("-flto", "-emit-llvm")) for flag in flags)
        # Whether the object may hold the line and the column of any code in it.
        self.records_locations = self.has_debug_information or self.sanitizes
        # Whether equal strings keep their own addresses, as each has a guard zone.
        self.keeps_strings_apart = any(flag.startswith("-fsanitize=") and "address" in flag for flag in flags)
        self.records_macros = self.has_debug_information and any(flag in _RECORDS_TEXT for flag in flags)
        # Whether its debug information has a checksum of each file that it names.
        self.records_checksums = self.has_debug_information and not self._is_gcc
        # How the names start that it numbers through the whole file, counting unused code too.
        self.numbered_names = (b"._anon_", b"auto:") if self._is_gcc else ()
        # Whether it may inline, at a virtual call, the only override that it has seen, though nothing uses that class.
        self.guesses_callees = self._is_gcc and bool(self.unoptimising_flags())
        # Whether a call that it drops as dead still decides whether the caller may throw.
        self.minds_dead_calls = self._is_gcc
        self.has_fatal_warnings = any(
            flag.startswith(("-Werror", "-pedantic-errors")) and flag not in _FATAL_IN_LLVM_TOO for flag in flags
        )
        warnings = [flag.removeprefix("-Werror=").removeprefix("-W") for flag in flags if flag.startswith("-W")]
        # Whether it may warn of a description, or of a macro that nothing uses.
        self.reads_comments = any(name.startswith(_WARNINGS_OF_COMMENTS) for name in warnings)
        self.minds_macros = any(name in ("unused-macros", "everything") for name in warnings)
        # The warnings that hold any declaration against any other, so that no check of a header can rule them out.
        self.warnings_across_file = [f"-W{name}" for name in _ACROSS_FILE_IN_GCC if self._is_gcc and name in warnings]
        # Whether a compile with slices gives the plain bytes. At -O0, GCC emits the constants of unused code.
        self._emits_unused_code = self._is_gcc and command.is_unoptimised
        # Then it also adds a `nop` where a jump has a place of its own in the text, which none has in a macro.
        self.minds_macro_calls = self._emits_unused_code
        self.is_unchanged_by_slices = command.is_exact and not self._emits_unused_code
        # After a precompiled header, GCC forgets its pragmas for warnings, and that it undefined a predefined macro.
        self.forgets_precompiled_pragmas = self.forgets_precompiled_undefs = self._is_gcc
        # Clang instantiates the templates that one uses as it makes it, and keeps its headers under absolute paths.
        self.instantiates_precompiled_templates = self.resolves_precompiled_paths = not self._is_gcc
        # And it no longer says that two -D options clash.
        self.forgets_clashing_macros = not self._is_gcc
        # Nor does it warn of a precompiled class's unused field, or of a macro that a precompiled pragma deprecates.
        self.forgets_macro_pragmas = not self._is_gcc
        self.forgets_unused_fields = not self._is_gcc and any(name in _WARNINGS_OF_FIELDS for name in warnings)
        # It does not emit a precompiled alias or all of a function's versions, and takes a section for read-only.
        self.forgets_precompiled_attributes = not self._is_gcc
        # Whether a static function that is never defined gets the symbol of an external one.
        self.exports_undefined_statics = self._is_gcc
        # GCC cannot read one precompiled header while it makes another.
        self.chains_precompiled_headers = not self._is_gcc
        self._quiet = [] if self._is_gcc else ["-Qunused-arguments"]
        # Where the order of an object's bytes may change anyway, one check serves whole files and pieces.
        self._layout_of_checks = [] if is_exact else self.piece_flags()

    def front_end_key(self) -> list[str]:
        """All that decides what it makes of a text, but for the directories and the macros that show in that text."""
        command, toolchain = self._command, self._toolchain
        flags = [flag for flag in command.toolchain_arguments if not flag.startswith("-g")]
        flags = [*(flag for flag in flags if flag not in self._layout_of_checks), *self._layout_of_checks]
        # The standard headers are not compared by their text, and they test only reserved names.
        words = " ".join(["", *command.flags]).replace(" -D ", " -D").replace(" -U ", " -U").replace(",-", " -").split()
        reserved = [word for word in words if word.startswith(("-D_", "-U_"))]
        return [toolchain.release, *flags, *command.warning_flags, *reserved, str(command.defines_ndebug)]

    def twin_flags(self) -> list[str]:
        """What takes the locations and the unused code out of an object, and leaves the assertions in."""
        dropping = ["-O1", "-ftoplevel-reorder"] * self._emits_unused_code
        return [*_WITHOUT_LOCATIONS, _WITHOUT_SANITIZERS, *_CONSTANT_LOCATIONS, *dropping]

    def piece_flags(self) -> list[str]:
        """What an object needs so that its uses can be read, and so that it can be joined with others.

        Equal strings are to have one address. Clang's table of taken addresses holds numbers that a join changes.
        """
        return [*_SECTION_FLAGS, _OF_GCC if self._is_gcc else _OF_CLANG]

    def unoptimising_flags(self) -> list[str]:
        """What compiles the same text with no optimiser and no warnings. Nothing if it has no optimiser anyway."""
        levels = (self._toolchain.wrapper_flags, self._command.flags)
        last = {next((flag for flag in reversed(flags) if flag.startswith("-O")), "-O0") for flags in levels}
        return [] if last == {"-O0"} else ["-O0", "-D__OPTIMIZE__", "-g0", "-w"]

    def fatal_warnings_of_disuse(self) -> list[str]:
        """The warnings of an unused function or variable that this command may make errors of."""
        import re

        flags = self._command.flags
        names = _OF_DISUSE if self._is_gcc else _OF_DISUSE + _OF_DISUSE_IN_CLANG
        is_fatal = any(re.fullmatch(_MAKES_DISUSE_FATAL, flag) for flag in flags)
        return [name for name in names if is_fatal and f"-Wno-error={name}" not in flags]

    def precompiling_flags(self, output: str) -> list[str]:
        return [*([] if self._is_gcc else _PRECOMPILING_IN_CLANG), "-c", "-o", output]

    def flags_to_load(self, header: str, precompiled: str) -> list[str]:
        """What gives it a precompiled header. Left to itself, GCC would read the text of one that it cannot use."""
        return ["-include", header, "-Werror=invalid-pch"] if self._is_gcc else ["-include-pch", precompiled]

    def run(self, arguments: list[str]) -> Finished:
        return run([*self._command.bare_program, *arguments], settings=QUICK_MEMORY)

    def run_plainly(self, output: str) -> Finished:
        """Run the user's command as it stands, but for its depfile and the name of its object."""
        command = self._command
        return run([*command.bare_program, *command.module_arguments, *command.arguments, "-c", "-o", output])

    def run_on_header(self, header: str, flags: list[str]) -> Finished:
        """Run with only those flags, and with messages that `Messages` can read whatever the user's settings."""
        arguments = [*flags, "-fdiagnostics-color=never", "-x", "c++-header", header]
        return run([*self._command.bare_program, *arguments], settings={**QUICK_MEMORY, "LC_ALL": "C"})

    def preprocess(self, arguments: list[str] | None = None) -> Finished:
        """Preprocess the source file, or what those arguments name. The output keeps #define and #include lines."""
        command = self._command
        layering = command.module_arguments if command.module_maps else []
        return self.run(
            [*([*layering, *command.arguments] if arguments is None else arguments), *PREPROCESS, *self._quiet]
        )

    def check(self, arguments: list[str], output: str = "") -> Finished:
        """Compile what those arguments name, or without an `output` only parse it. Only a sanitizer adds locations."""
        action = [*_WITHOUT_LOCATIONS, *self._layout_of_checks, "-c", "-o", output] if output else ["-fsyntax-only"]
        return self.run([*arguments, *self._quiet, *action])

    def dumping_flags(self, output: str, macros: bytes) -> list[str]:
        """What makes the check with that output leave all that `take_dump` needs. `macros` tell the version."""
        if self._is_gcc:
            return [f"-fdump-ipa-cgraph={output}{_DUMP}"] if self._is_exact or self.guesses_callees else []
        return [f"-ftime-trace={output}{_DUMP}", *_TRACING] if self._is_exact and _HAS_TRACING.search(macros) else []

    def take_dump(self, output: str, texts_of: Callable[[str], list[list[bytes]]]) -> tuple[str, bytes]:
        """The symbols of the virtual functions and tables that the check could have guessed at, and its instances."""
        from odsbuild.cxx.compiler.instances import in_graph, in_trace, packed

        dump = read_bytes(output + _DUMP) or b""
        remove(output + _DUMP)
        if not self._is_gcc:
            return "", packed(in_trace(dump, texts_of))
        virtuals = b" ".join(sorted(set(_VIRTUAL.findall(dump)))) if self.guesses_callees else b""
        return virtuals.decode("latin-1"), packed(in_graph(dump.decode("latin-1")) if self._is_exact else [])

    def loading_in_preprocessed(self, precompiled: str) -> tuple[list[str], bytes]:
        """What gives it a precompiled header ahead of preprocessed text: the flags, and the text's first lines."""
        if self._is_gcc:
            from odsbuild.cxx.text.preprocessed import quoted_path

            return [], b"#pragma GCC pch_preprocess %s\n" % quoted_path(precompiled)
        return ["-Xclang", "-include-pch", "-Xclang", precompiled], b""

    def check_preprocessed(self, path: str, output: str, more: list[str]) -> Finished:
        """The text can no longer ask whether a sanitizer is on, so none is."""
        flags = [*self._command.toolchain_arguments, *more, _WITHOUT_SANITIZERS, "-w"]
        return self.check([*flags, "-x", "c++-cpp-output", path], output)

    def compile(self, flags: list[str], last: list[str], depfile: str) -> CompilerRun:
        """Run the user's command with `flags` ahead of its own and the `last` ones after, and a temporary `depfile`.

        The compiler writes the outputs itself, so they hold their own names. Raises PassThroughError.
        """
        command = self._command
        before = list(map(signature, command.outputs))
        own_flags = ["-MD", "-MT", _DEPFILE_TARGET, "-MF", depfile, "-c", "-o", command.output]
        # No map has a base or a slice in it. A file gets those only once the preprocessor has checked its layering.
        maps = command.module_maps if flags else []
        modules = [] if maps else command.module_arguments
        words = [*command.program, *flags, *modules, *command.arguments, *last, *own_flags]
        finished = _run_holding_locks(words, QUICK_MEMORY if flags else None)
        listing = read_bytes(depfile)
        remove(depfile)
        for path in command.outputs if finished.status < 0 else ():
            remove(path)  # It may be cut short.
        if finished.status and os.fsencode(depfile) in finished.stderr:
            raise PassThroughError("file_error", f"cannot write {depfile}")
        if finished.status:
            return CompilerRun(finished, parse_depfile(listing or b"") if command.depfile and not flags else [], [])
        # Whether there is split debug information depends on the compiler's version as well as on its flags.
        written = [path for path, seen in zip(command.outputs, before, strict=True) if signature(path) != seen]
        if listing is None or command.output not in written or not all(map(os.path.isfile, written)):
            raise PassThroughError("missing_output")
        return CompilerRun(finished, [*parse_depfile(listing), *maps], written)


def _run_holding_locks(command: list[str], settings: dict[str, str] | None) -> Finished:
    """Run under a copy of this process. If the launcher is killed, the copy holds its locks until the compiler ends.

    Otherwise that compiler could write over a later object. It must not hold them itself, as it may start a server.
    """
    reader, writer = os.pipe()
    keeper = os.fork()
    if keeper == 0:
        try:
            os.close(reader)
            finished = run(command, settings=settings)
            with open(writer, "wb") as pipe:
                marshal.dump((finished.status, finished.stdout, finished.stderr), pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as answer:
        data = answer.read()
    os.waitpid(keeper, 0)
    try:
        return Finished(*marshal.loads(data))
    except EOFError:
        raise PassThroughError("unknown_launcher", f"cannot run {command[0]}") from None
