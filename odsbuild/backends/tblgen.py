"""The backend that runs the user's own tblgen."""

from __future__ import annotations

import os

from odsbuild.backends.interface import STANDARD_OUTPUT, Backend, Generated, flag_words, spell_flags
from odsbuild.keys.reads import TABLE
from odsbuild.support.errors import UsageError
from odsbuild.support.files import read_bytes, signature
from odsbuild.support.hashing import digest_file
from odsbuild.support.process import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job
    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.keys.reads import Reads
    from odsbuild.support.disk import Disk


class TblgenBackend(Backend):
    """Runs the generators of one tblgen program."""

    def __init__(self, tool: Tool, cache: Cache, disk: Disk) -> None:
        self.tool = tool
        self._is_in_table = tool.name == TABLE.tool and tool.version in TABLE.versions and not tool.unknown_parts

    def header(self, job: Job) -> dict[str, str]:
        if self.tool.adds_flags:
            message = "this script passes a -I or -D of its own, so odsbuild cannot tell what the tool reads"
            raise UsageError(message, where=self.tool.path, hint="move those to `include_dirs` or `flags`")
        header = {
            "tool": self.tool.digest,
            "generator": job.generator,
            "flags": spell_flags(job.defines, job.options),
            "input name": _printed_name(job.input),
        }
        if self.reads(job) is None:
            header["output name"] = os.path.basename(job.output)
            header["files named by flags"] = " ".join(map(digest_file, self._named_files(job)))
        return header

    def front_end_header(self, job: Job) -> dict[str, str]:
        return {"tool": self.tool.digest, "flags": spell_flags(job.defines, _front_end_options(job))}

    def reads(self, job: Job) -> Reads | None:
        understood = all(_is_understood(option) for option in job.options)
        return TABLE.generators.get(job.generator) if self._is_in_table and understood else None

    def why_on_files(self, job: Job) -> tuple[str, str]:
        return "odsbuild does not know what this generator, flag or version of the tool reads", "none"

    def dependencies(self, job: Job) -> list[str]:
        return [*self.tool.files, *self._named_files(job)]

    def why_never_reused(self, job: Job) -> str:
        return self.tool.unknown_parts

    def generate(self, job: Job) -> Generated:
        if job.output == STANDARD_OUTPUT or self.reads(job) is not None:
            done = run(command_line(job), job.cwd)
            return Generated(done.status, None if done.status else done.stdout, stderr=done.stderr)
        return self._generate_watching_for_side_files(job)

    def generate_in_place(self, job: Job) -> Generated:
        if job.output == STANDARD_OUTPUT:
            made = self.generate(job)
            made.is_whole = False
            return made
        os.makedirs(os.path.dirname(job.output), exist_ok=True)
        done = run([*command_line(job), "--write-if-changed", "-o", job.output], job.cwd)
        content = None if done.status else read_bytes(job.output)
        return Generated(done.status, content, stdout=done.stdout, stderr=done.stderr, is_whole=False)

    def check(self, job: Job) -> Generated:
        done = run(_command_line(job, TABLE.front_end_check, _front_end_options(job)), job.cwd)
        return Generated(done.status, None, stderr=done.stderr)

    def _generate_watching_for_side_files(self, job: Job) -> Generated:
        name = os.path.basename(job.output)
        scratch = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"odsbuild-{os.urandom(8).hex()}")
        named_before = list(map(signature, self._named_files(job)))
        os.mkdir(scratch, 0o700)
        try:
            done = run([*command_line(job), "-o", os.path.join(scratch, name)], job.cwd)
            content = None if done.status else read_bytes(os.path.join(scratch, name))
            names_itself = os.fsencode(scratch) in (content or b"") + done.stdout + done.stderr
            wrote_more = os.listdir(scratch) != [name] or list(map(signature, self._named_files(job))) != named_before
            is_whole = not names_itself and (done.status != 0 or not wrote_more)
        finally:
            for directory, _, files in os.walk(scratch, topdown=False):
                for file in files:
                    os.unlink(os.path.join(directory, file))
                os.rmdir(directory)
        return Generated(done.status, content, stdout=done.stdout, stderr=done.stderr, is_whole=is_whole)

    def _named_files(self, job: Job) -> list[str]:
        """An option that we do not know may name a file that the generator reads."""
        values = [option.partition("=")[2] for option in job.options if not _is_understood(option)]
        return [path for value in values if os.path.isfile(path := os.path.join(job.cwd, value))]


def command_line(job: Job) -> list[str]:
    """The plain command, which prints the output."""
    return _command_line(job, job.generator, job.options)


def _command_line(job: Job, generator: str, options: list[str]) -> list[str]:
    flags = flag_words(job.defines, [generator, *options] if generator else options)
    includes = [word for directory in job.include_dirs for word in ("-I", directory)]
    return [job.tool, *flags, *includes, job.input]


def _printed_name(path: str) -> str:
    """Generators print the input's last part. Documentation also links to an input inside LLVM's source tree."""
    start = path.find(TABLE.docs_link_input_from)
    return path[start:] if start >= 0 else os.path.basename(path)


def _is_understood(option: str) -> bool:
    name = option.partition("=")[0]
    return name in TABLE.generator_options or name in TABLE.front_end_options


def _front_end_options(job: Job) -> list[str]:
    return [option for option in job.options if option.partition("=")[0] in TABLE.front_end_options]
