"""Why an object may not be sliced or skipped: for each reason, a sentence and a remedy.

The reasons are the last words of the counters `cxx.passed.*`, `cxx.fallback.*` and `cxx.not_stored.*`, and three more.
"""

from __future__ import annotations

WHOLE_HEADER = "whole_header"
REFUSED_WHOLE = "refused_whole"
LISTED_SOURCE = "listed_source"
OPAQUE_WRAPPER = "opaque_wrapper"
# The objection after which the same base is tried again, with more options.
FORGOTTEN_WARNING = "forgotten_warning"

# Why a file was or was not compiled: a kind, what it is about, and the header that holds that or a note.
StoredReason = tuple[str, str, str]

_NOTHING = "Nothing needs doing."
_SEE_EXPLAIN = "`odsbuild explain` names it."
_REPORT = "Please report it, with what `odsbuild explain` says of the object."

REASONS = {
    # The command goes straight to the compiler.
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
    "out_of_memory": ("The launcher ran out of memory.", "Raise the limit that `ulimit -v` shows."),
    "missing_output": (
        "The compiler succeeded without writing the object or the depfile.",
        "Make the compiler's wrapper pass -o and -MF on.",
    ),
    "unreadable_input": ("The compiler read a file that the launcher cannot read.", _REPORT),
    # The file is compiled with the whole headers.
    WHOLE_HEADER: ("None of the file's generated headers can be sliced.", "`odsbuild explain` says why for each."),
    REFUSED_WHOLE: (
        "A generated header does not compile whole apart from this file, or defines a type twice.",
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
    # The file is compiled every time.
    "time_macro": (
        "The file reads __DATE__, __TIME__ or __TIMESTAMP__, so it is never skipped.",
        "Move that to a small file of its own.",
    ),
    "embedded_file": (
        "The file uses #embed, .incbin or .include, so it is never skipped.",
        "Move that to a small file of its own.",
    ),
    "computed_has_include": (
        "The file reaches __has_include or its operand through a macro, so it is never skipped.",
        "Write __has_include with the header's name in place.",
    ),
    "unlisted_libraries": (
        "The compiler's shared libraries cannot be listed, so nothing is skipped.",
        "Put ldd on PATH, or on macOS otool.",
    ),
}


class PassThroughError(Exception):
    """The command is left to the compiler. `reason` is one of `REASONS`, and names a counter."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


def describe(reason: str) -> tuple[str, str]:
    """The sentence and the remedy. A tree may hold reasons from another release."""
    return REASONS.get(reason, (f"The reason was recorded as '{reason}'.", _SEE_EXPLAIN))
