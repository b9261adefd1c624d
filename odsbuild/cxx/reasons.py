"""Every reason for which the launcher does less than it could: for each, a sentence and a remedy.

A reason is the last word of a counter. The comments in `REASONS` give the words before it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

WHOLE_HEADER = "whole_header"
REFUSED_WHOLE = "refused_whole"
LISTED_SOURCE = "listed_source"
OPAQUE_WRAPPER = "opaque_wrapper"
# The objection after which the same base is tried again, with more options.
FORGOTTEN_WARNING = "forgotten_warning"

# Why a file was or was not compiled: a kind, what it is about, and the header that holds that or a note.
StoredReason = tuple[str, str, str]
# A file and a line in it. Line 0 stands for all of that file, and no file for the source.
Origin = tuple[str, int]
WHOLE_FILE: Origin = ("", 0)
# Why a file is not split: the reason, the file, the line and a phrase.
NotSplitRow = tuple[str, str, int, str]

_NOTHING = "Nothing needs doing."
_SEE_EXPLAIN = "`odsbuild explain` names it."
_REPORT = "Please report it, with what `odsbuild explain` says of the object."
_MOVE_BELOW = "Define, test and undefine macros only below the #include lines."
_MAKE_EXTERNAL = "Let the ops reach it only through a function with external linkage."

REASONS = {
    # cxx.passed: the command goes straight to the compiler.
    "linking": ("The command links as well as compiles.", "Compile with -c, and link in a step of its own."),
    "preprocessing": ("The command only preprocesses.", _NOTHING),
    "no_object": ("The command makes no object file.", _NOTHING),
    "not_one_source": ("The command does not name exactly one source file.", "Compile each file by itself."),
    "not_cxx": ("The source file is not C++.", _NOTHING),
    "modules": (
        "The command uses C++ modules or Clang's header modules.",
        "Turn modules off for the targets that include generated headers.",
    ),
    "precompiled_header": (
        "The command makes a precompiled header, or finds one through the file's first #include.",
        "Making one needs no change. To use one, name it with -include or -include-pch, as CMake does.",
    ),
    "response_file": (
        "A response file cannot be read, or compilers differ on how to split it.",
        "Make sure that it exists and holds no empty argument.",
    ),
    "other_files": (
        "An option reads or writes more files, as coverage, profiles, plug-ins and time traces do.",
        f"Leave the option out of the tree that you develop in. {_SEE_EXPLAIN}",
    ),
    "unused_code_matters": (
        "An option puts unused code or the command line in the object.",
        f"Leave the option out of the tree that you develop in. {_SEE_EXPLAIN}",
    ),
    "unknown_option": ("An option is not known to be safe.", f"Leave the option out if you can. {_SEE_EXPLAIN}"),
    "unknown_launcher": (
        "A launcher before the compiler has an option that is not understood.",
        "Give `env` and `cmake -E env` only variables to set or unset, and do not let ccache choose the compiler.",
    ),
    "unknown_compiler": ("The compiler is neither GCC nor Clang, or it does not start.", "Use GCC or Clang."),
    OPAQUE_WRAPPER: (
        "A wrapper may do more than start the compiler, such as edit the object afterwards.",
        "Make the wrapper end by replacing itself with the compiler, as the shell's `exec` does.",
    ),
    "environment": ("An environment variable changes what the command means.", f"Unset it. {_SEE_EXPLAIN}"),
    "special_file": (
        "The source or an output is not a regular file, or an output cannot be written.",
        "Name regular files, in directories that exist.",
    ),
    "nested": ("odsbuild-cxx stands twice in the command.", "Remove it from your own compiler launcher."),
    "file_error": (
        "The launcher could not write its own files.",
        "Make the build tree's .odsbuild directory writable, and check that the disk has room.",
    ),
    "unwritable_cache": (
        "Bazel's action could not write to the cache.",
        "Make the cache writable, set ODSBUILD_CACHE=on, and run `odsbuild bazel` again.",
    ),
    "out_of_memory": ("The launcher ran out of memory.", "Raise the limit that `ulimit -v` shows."),
    "missing_output": (
        "The compiler succeeded without writing the object or the depfile.",
        "Make the compiler's wrapper pass -o and -MF on.",
    ),
    "unreadable_input": ("The compiler read a file that the launcher cannot read.", _REPORT),
    # cxx.fallback: the file is compiled with the whole headers. The first three have no counter.
    WHOLE_HEADER: ("None of the file's generated headers can be sliced.", "`odsbuild explain` says why for each."),
    REFUSED_WHOLE: (
        "A generated header does not compile whole apart from this file.",
        "Mend the error if there is one. Otherwise make the header that includes it compile by itself.",
    ),
    LISTED_SOURCE: (
        "A sanitizer's or profiler's list names a generated header by its path, which a slice does not have.",
        "List the functions instead, with `fun:`.",
    ),
    "compile_failed": (
        "The file did not compile with slices.",
        "Mend the error if there is one. A -Werror for a helper that only generated code uses can cause this too.",
    ),
    "input_changed": ("An input changed while the file was being compiled.", "Build again."),
    "slice_not_used": (
        "The compiler found the real header ahead of its slice.",
        "Make the compiler's wrapper add its include directories after the others.",
    ),
    "location_in_object": (
        "A generated declaration puts its own location in the object.",
        "Build with assertions or -g, where locations may differ.",
    ),
    "spurious_warning": (
        "A hand-written helper is used only by declarations that were left out.",
        "Mark the helper `inline` or [[maybe_unused]].",
    ),
    # cxx.not_stored: the file is compiled every time.
    "time_macro": (
        "The file reads __DATE__, __TIME__ or __TIMESTAMP__, so it is never skipped.",
        "Move that to a small file of its own.",
    ),
    "embedded_file": (
        "The file uses #embed, .incbin or .include, so it is never skipped.",
        "Move that to a small file of its own.",
    ),
    "computed_has_include": (
        "A macro gives __has_include its operand, so the file is never skipped.",
        "Write __has_include with the header's name in place.",
    ),
    "not_preprocessed": (
        "The file compiles, but fails when it is only preprocessed, so it is never skipped.",
        "Run its command with -E to see why.",
    ),
    "unlisted_libraries": (
        "The compiler's shared libraries cannot be listed, so nothing is skipped.",
        "Put ldd on PATH, or on macOS otool.",
    ),
    # cxx.no_base: the file gets no precompiled base. `file_error`, `compile_failed` and `input_changed` count here too.
    "not_worth_it": ("The file has few headers, or too few files share them so far.", _NOTHING),
    "header_differs": ("A header expands to something else in this file.", _MOVE_BELOW),
    "text_differs": ("The file's text would change if the base's macros came first.", _MOVE_BELOW),
    "macro_clash": ("The file or a -D option sets a macro that the base sets too.", "Rename the macro."),
    "not_at_file_scope": ("A header is included in a scope or under a pragma.", "Include it at file scope."),
    "order_matters": (
        "A header may mean something else if it comes first.",
        "Make each header include what it uses, and keep using-directives out of headers.",
    ),
    "late_overload": ("A template in the base could use an overload from the file.", "Declare it in the header."),
    "doubtful_warning": ("The base may have caused a warning.", "Mend the warning."),
    "hides_warning": ("The base would hide whether a class has an unused private field.", _NOTHING),
    "failed_before": ("This text of the file has compiled only without the base.", "Put its #include lines first."),
    "not_precompilable": (
        "A header warns, leaves a pragma in force or has an attribute that Clang would forget.",
        "If it warns, name its directory with -isystem.",
    ),
    "compiler_refused": ("The compiler made no base.", _SEE_EXPLAIN),
    "too_many_made": (
        "Too many bases were tried of late.",
        "Nothing needs doing, unless outside headers keep changing.",
    ),
    "cache_too_small": ("A base would take too much of the cache.", "Raise ODSBUILD_CACHE_MAX_SIZE."),
    "cache_off": ("There is no cache to keep a base in.", "Set ODSBUILD_CACHE=on."),
    "cache_read_only": ("The cache holds no base for this file, and cannot take one.", "Set ODSBUILD_CACHE=on."),
    "own_precompiled_header": ("The project has a precompiled header.", "Set CMAKE_DISABLE_PRECOMPILE_HEADERS=ON."),
    "remote_compile": ("The compile may go to another machine.", "Leave distcc and icecream out."),
    "macro_file": ("The command has -imacros.", "Use -include or -D."),
    # cxx.not_split: the file is compiled in one piece. `input_changed` counts here too.
    "small": ("The file has too few ops.", _NOTHING),
    "state": ("Two pieces would each have a variable that can change.", _MAKE_EXTERNAL),
    "initialiser": ("A shard would run code at start-up, again or out of turn.", _MAKE_EXTERNAL),
    "identity": ("A private type, constant or function would not be the same one in each piece.", _MAKE_EXTERNAL),
    "order": (
        "A template may be asked about an overload or a definition that comes later in the file.",
        f"Move that above the code that asks, or into a header. {_SEE_EXPLAIN}",
    ),
    "not_understood": ("The file holds something whose effect on the ops is not known.", _SEE_EXPLAIN),
    "command": ("An option or the object format rules out pieces.", _SEE_EXPLAIN),
    "piece_failed": ("A piece did not compile, though the whole file does.", _REPORT),
    "join_failed": (
        "No linker is known to join the pieces rightly.",
        f"Install lld, or avoid what it cannot join. {_SEE_EXPLAIN}",
    ),
    "warning": ("Only the whole file can settle a warning.", "Mend the warning."),
    "interrupted": ("A piece's compiler was ended.", "Build again."),
}


class PassThroughError(Exception):
    """The command is left to the compiler. `reason` is one of `REASONS`, and names a counter."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


class MisfitError(Exception):
    """A file cannot have a base. A smaller one, without the `culprits`, may do. `subject` is where it showed."""

    def __init__(self, reason: str, subject: str, culprits: Iterable[str]) -> None:
        super().__init__(reason)
        self.reason = reason
        self.subject = subject
        self.culprits = set(culprits)


class NotSplitError(Exception):
    """The file is compiled whole. `why` says what stood in the way at `origin`.

    `reason` is one of `REASONS`. It may also be `no_ops` or `preprocessor_failed`, of which nothing is said.
    """

    def __init__(self, reason: str, origin: Origin, why: str) -> None:
        super().__init__(why)
        self.reason = reason
        self.row: NotSplitRow = (reason, *origin, why)


def describe(reason: str, *, has_details: bool = False) -> tuple[str, str]:
    """The sentence and the remedy. With `has_details`, the caller prints what `explain` would."""
    # A tree may hold reasons from another release.
    sentence, remedy = REASONS.get(reason, (f"The reason was recorded as '{reason}'.", _SEE_EXPLAIN))
    return sentence, remedy.removesuffix(_SEE_EXPLAIN).rstrip() if has_details else remedy
