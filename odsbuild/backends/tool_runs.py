"""Running a tblgen for a job: to standard output, to a scratch file, or to the output itself."""

from __future__ import annotations

import os

from odsbuild.backends.interface import STANDARD_OUTPUT, Generated, flag_words
from odsbuild.backends.scratch import ScratchDirectory
from odsbuild.support.files import make_directory, read_bytes, signature
from odsbuild.support.process import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.interface import Job


def command_line(job: Job) -> list[str]:
    """The plain command, which prints the output."""
    flags = flag_words(job.defines, [job.generator, *job.options] if job.generator else job.options)
    includes = [word for directory in job.include_dirs for word in ("-I", directory)]
    return [job.tool, *flags, *includes, job.input]


def run_printing(job: Job, named_files: list[str], settings: dict[str, str] | None = None) -> Generated:
    """`named_files` are those that the job's options name. If the run changes one, its result is not whole."""
    before = list(map(signature, named_files))
    done = run(command_line(job), job.cwd, settings)
    is_whole = list(map(signature, named_files)) == before
    return Generated(done.status, None if done.status else done.stdout, stderr=done.stderr, is_whole=is_whole)


def run_aside(job: Job, named_files: list[str], *, is_near: bool = False) -> Generated:
    """With -o, to a file of the output's name in a scratch directory, where any side file shows.

    is_near: that directory is beside the output, for a wrapper that goes by the path or by the settings above it.
    """
    folder, name = os.path.split(job.output)
    before = list(map(signature, named_files))
    with ScratchDirectory("output", folder if is_near else None) as scratch:
        done = run([*command_line(job), "-o", os.path.join(scratch.path, name)], job.cwd)
        content = None if done.status else read_bytes(os.path.join(scratch.path, name))
        names_itself = scratch.is_named_in((content or b"") + done.stdout + done.stderr)
        wrote_more = os.listdir(scratch.path) != [name] or list(map(signature, named_files)) != before
    is_whole = not names_itself and (done.status != 0 or not wrote_more)
    return Generated(done.status, content, stdout=done.stdout, stderr=done.stderr, is_whole=is_whole)


def run_in_place(job: Job) -> Generated:
    """With the user's own arguments, where the job has them."""
    if job.output == STANDARD_OUTPUT:
        done = run([job.tool, *job.plain_words], job.cwd)
        return Generated(done.status, None if done.status else done.stdout, stderr=done.stderr, is_whole=False)
    make_directory(os.path.dirname(job.output))
    words = job.plain_words or [*command_line(job)[1:], "--write-if-changed", "-o", job.output]
    done = run([job.tool, *words], job.cwd)
    content = None if done.status else read_bytes(job.output)
    return Generated(done.status, content, stdout=done.stdout, stderr=done.stderr, is_whole=False)
