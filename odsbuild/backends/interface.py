"""One piece of generator work, and what a backend must answer about it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NotRequired, TypedDict

    from odsbuild.keys.builder import UnitKeys
    from odsbuild.keys.reads import Reads

    class JobDocument(TypedDict):
        """A job as plans, journals and cache entries store it."""

        tool: str
        cwd: str
        input: str
        output: str
        generator: str
        include_dirs: list[str]
        defines: list[str]
        options: list[str]
        backend: str
        plugins: list[str]
        reads_file: NotRequired[str]
        has_output_option: NotRequired[bool]


STANDARD_OUTPUT = "-"


class Job:
    """One output from one input. Relative paths are relative to `cwd`, where the generator runs.

    options: the other flags, without their dashes, as `name` or `name=value`.
    backend: "tblgen", or the name of a backend that emits in Python.
    plugins: the files that define the project's own emitters.
    reads_file: the JSON file in which the project declares what its tools' generators read, if it has one.
    has_output_option: whether the job comes from a command line with `-o`, which a wrapper must then be given too.
    plain_words: the arguments as the user gave them, while the launcher works on the job. They are never stored.
    """

    def __init__(
        self,
        *,
        tool: str,
        cwd: str,
        input: str,
        output: str,
        generator: str,
        include_dirs: list[str],
        defines: list[str],
        options: list[str],
        backend: str = "tblgen",
        plugins: list[str] | None = None,
        reads_file: str = "",
        has_output_option: bool = False,
    ) -> None:
        self.tool = tool
        self.cwd = cwd
        self.input = input
        self.output = output
        self.generator = generator
        self.include_dirs = include_dirs
        self.defines = defines
        self.options = options
        self.backend = backend
        self.plugins = plugins or []
        self.reads_file = reads_file
        self.has_output_option = has_output_option
        self.plain_words: list[str] = []

    @classmethod
    def from_document(cls, document: JobDocument) -> Job:
        return cls(
            tool=document["tool"],
            cwd=document["cwd"],
            input=document["input"],
            output=document["output"],
            generator=document["generator"],
            include_dirs=document["include_dirs"],
            defines=document["defines"],
            options=document["options"],
            backend=document["backend"],
            plugins=document["plugins"],
            reads_file=document.get("reads_file", ""),
            has_output_option=document.get("has_output_option", False),
        )

    def as_document(self) -> JobDocument:
        document: JobDocument = {
            "tool": self.tool,
            "cwd": self.cwd,
            "input": self.input,
            "output": self.output,
            "generator": self.generator,
            "include_dirs": self.include_dirs,
            "defines": self.defines,
            "options": self.options,
            "backend": self.backend,
            "plugins": self.plugins,
        }
        if self.reads_file:
            document["reads_file"] = self.reads_file
        if self.has_output_option:
            document["has_output_option"] = True
        return document

    @property
    def unit_id(self) -> tuple[str, ...]:
        """A value that is equal for jobs that read the same text."""
        return (self.cwd, self.input, *self.include_dirs, "", *self.defines)


def flag_words(defines: list[str], options: list[str]) -> list[str]:
    return [*(f"-{option}" for option in options), *(f"-D{name}" for name in defines)]


def spell_flags(defines: list[str], options: list[str]) -> str:
    """The flags as a header holds them: readable, and different for any two lists of flags."""
    return " ".join(repr(flag) if " " in flag else flag for flag in flag_words(defines, options))


class Generated:
    """What one run of a generator made and printed.

    `content` is None if the run failed. `status` is minus the signal's number if one ended it.
    is_whole: whether `content` is all that the run made, so that it can be stored and replayed.
    """

    def __init__(
        self, status: int, content: bytes | None, *, stdout: bytes = b"", stderr: bytes = b"", is_whole: bool = True
    ) -> None:
        self.status = status
        self.content = content
        self.stdout = stdout
        self.stderr = stderr
        self.is_whole = is_whole


class Backend:
    """A way to run generators, for one frozen view of the disk. Several threads call `generate` and `check`."""

    def use_state(self, directory: str | None) -> None:
        """Also go by what a build tree knows of the generators. `directory` holds the tree's state."""

    def update_state(self) -> None:
        """Write to that directory what the tree must not forget."""

    def header(self, job: Job) -> dict[str, str]:
        """All that decides the output apart from the .td files, under names that `explain` can print."""
        raise NotImplementedError

    def front_end_header(self, job: Job) -> dict[str, str]:
        """All that decides whether the input is accepted, and with what warnings, apart from the .td files."""
        raise NotImplementedError

    def reads(self, job: Job) -> Reads | None:
        """The records that the generator reads, or None if it could read any."""
        raise NotImplementedError

    def test_reads(self, job: Job, keys: UnitKeys) -> bool:
        """Put `reads` to the test, on an input that the generator took, unless that was done before.

        Returns whether it now has been. `reads` and `header` may then answer otherwise.
        """
        return True

    def has_tested_reads(self, job: Job) -> bool:
        return True

    def contradict(self, job: Job) -> None:
        """Take note that the job made two different outputs under one record key."""

    def why_on_files(self, job: Job) -> tuple[str, str]:
        """Why `reads` is None, and what the user can do about it."""
        return "the emitter asks where records are", "drop `locations` from the emitter if it prints none"

    def dependencies(self, job: Job) -> list[str]:
        """The files behind the header."""
        raise NotImplementedError

    def absent_dependencies(self, job: Job) -> list[str]:
        """The paths where a new file would change the header."""
        return []

    def why_never_reused(self, job: Job) -> str:
        """Why the header cannot vouch for the generator, which must then run whenever it is asked. Empty if it can."""
        return ""

    def has_unknown_dependencies(self, job: Job) -> bool:
        """Whether `dependencies` may lack a program that makes the output, so that every build must ask."""
        return False

    def generate(self, job: Job) -> Generated:
        """Make the content, and leave the output file alone."""
        raise NotImplementedError

    def generate_in_place(self, job: Job) -> Generated:
        """Let a generator whose result is not whole write its own files."""
        raise NotImplementedError

    def check(self, job: Job) -> Generated:
        """Read and evaluate the input without generating. Only the status and stderr count."""
        raise NotImplementedError
