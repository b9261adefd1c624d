"""A command line of the tblgen launcher, and the job that it asks for."""

from __future__ import annotations

import os

from odsbuild.backends.arguments import Arguments, UnusualCommandError
from odsbuild.backends.interface import STANDARD_OUTPUT, Job
from odsbuild.backends.selection import installed_emitters
from odsbuild.engine.journal import Journal, state_path
from odsbuild.native.registry import EMITTERS as NATIVE_EMITTERS
from odsbuild.native.registry import version_refusal
from odsbuild.support.errors import UsageError
from odsbuild.support.hashing import digest
from odsbuild.support.launching import CannotRunError
from odsbuild.support.process import find_program
from odsbuild.support.resources import rules_path
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.tool import Tool
    from odsbuild.engine.view import View

_OWN = "--odsbuild-"
_OPTIONS = ("tree", "target", "rule", "merge", "writes", "mend", "failed", "backend", "emitter", "reads")
# These ask for something other than an output, or make what the tool prints vary.
_NEVER_CACHED = ("help", "version", "time-", "stats", "debug", "print-options", "print-all-options", "track-memory")
# Why a command line goes to the tool, and the remedy, by its name in the counters.
PASSED = {
    "unknown_option": ("the tool's --help does not list one of the options", "mend the option"),
    "missing_value": ("an option lacks its value", "mend the option"),
    "repeated_option": ("the generator, -o or -d is given twice", "give each once"),
    "no_input_file": ("the command does not name one input file that exists", "name one, or build it first"),
    "not_a_generator_run": ("an option asks for help, timing or debugging", "take it out"),
    "unusual_output": ("-o or -d names a link, a device or a missing directory", "name a plain file"),
}


class LauncherCommand:
    """The launcher's own options, then `tool_words`: the command that would have run plainly in `cwd`.

    rule: the name of the CMake rule that this is a command of, if any.
    target: the name by which the depfile calls the output.
    """

    def __init__(self, words: list[str], cwd: str, tree: str | None = None) -> None:
        self.words = words
        self.cwd = cwd
        self.tool_words = words.copy()
        own = []
        while self.tool_words and self.tool_words[0].startswith(_OWN):
            own.append(self.tool_words.pop(0))
        if self.tool_words[1:] and self.tool_words[-1].startswith(f"{_OWN}target="):
            own.append(self.tool_words.pop())
        self._given: dict[str, list[str]] = {}
        for word in own:
            name, _, value = word.removeprefix(_OWN).partition("=")
            if name not in _OPTIONS:
                raise UsageError(f"unknown option '{word}'", hint="`odsbuild-tblgen --help` lists the options")
            self._given.setdefault(name, []).append(value)
        self.tree = os.path.realpath(self.option("tree")) if "tree" in self._given else tree
        self.rule = self.option("rule")
        self.target = self.option("target")
        self.merges = "merge" in self._given
        self.has_failed = "failed" in self._given  # The rule's tool ran by itself, and this only notes how it ended.
        self.response_files: list[str] = []

    def option(self, name: str) -> str:
        return self._given.get(name, [""])[-1]

    @property
    def rule_depfile(self) -> str | None:
        """Where the CMake module expects the rule's depfile, if it is ours to write."""
        return state_path(self.tree, "depfiles", self.rule) if self.tree and self.rule and self.target else None

    def without_own_files(self, paths: list[str]) -> list[str]:
        """The paths, less those that the command's rule writes, which it cannot depend on."""
        own = {os.path.realpath(os.path.join(self.tree or "", path)) for path in self._given.get("writes", ())}
        return [path for path in paths if os.path.realpath(path) not in own] if own else paths

    @property
    def has_emitter(self) -> bool:
        return "emitter" in self._given

    def tool(self, view: View) -> Tool:
        name = self.tool_words[0]
        path = find_program(os.path.join(self.cwd, name) if os.sep in name else name)
        if path is None:
            raise CannotRunError(f"cannot find the program {name!r}", hint="name a tblgen first")
        return view.backends.tool(path)

    def read(self, view: View) -> tuple[Job, Arguments]:
        """The job, and the tool's arguments. Raises UnusualCommandError if the tool itself must answer."""
        tool, words = self.tool(view), self.tool_words[1:]
        if any(word.startswith("@") for word in words):
            from odsbuild.backends.response_files import expand

            words, self.response_files = expand(words)
        arguments = Arguments(words, None if self.has_emitter else tool)
        output = self._checked_output(arguments)
        generator = "".join(arguments.generators)
        reads = self.option("reads")
        job = Job(
            tool=tool.path,
            cwd=self.cwd,
            input=arguments.inputs[0],
            output=output if output == STANDARD_OUTPUT else os.path.realpath(os.path.join(self.cwd, output)),
            generator=generator,
            include_dirs=[*arguments.include_dirs, *([rules_path("include")] if self.rule else [])],
            defines=arguments.defines,
            options=arguments.options,
            backend=self._backend(tool, generator, arguments.inputs[0]),
            plugins=self._plugins(tool, generator),
            reads_file=reads and os.path.join(self.cwd, reads),
            has_output_option=output != STANDARD_OUTPUT,
        )
        texts = [source.data for source in view.keys(job).unit.sources] if tool.is_wrapper else []
        job.plain_words = [*self.tool_words[1:], *self.trait_flags(tool, texts)]
        return job, arguments

    def trait_flags(self, tool: Tool, texts: list[bytes]) -> list[str]:
        """What lets a rule include the trait library. A wrapper may go by its last argument, so it gets it at need."""
        is_needed = any(b'"odsbuild/' in text for text in texts) if tool.is_wrapper else "I" in tool.options
        return ["-I", rules_path("include")] if self.rule and is_needed else []

    def _checked_output(self, arguments: Arguments) -> str:
        inputs = arguments.inputs
        if len(inputs) != 1 or inputs[0].startswith("-") or not os.path.isfile(os.path.join(self.cwd, inputs[0])):
            raise UnusualCommandError("no_input_file")
        if any(len(given) > 1 for given in (arguments.generators, arguments.outputs, arguments.depfiles)):
            raise UnusualCommandError("repeated_option")
        if any(option == "h" or option.startswith(_NEVER_CACHED) for option in arguments.options):
            raise UnusualCommandError("not_a_generator_run")
        output = arguments.outputs[0] if arguments.outputs else STANDARD_OUTPUT
        if any(STANDARD_OUTPUT in (output, depfile) or depfile == output for depfile in arguments.depfiles):
            raise UnusualCommandError("unusual_output")
        for name in (*arguments.outputs, *arguments.depfiles):
            path = os.path.join(self.cwd, name)
            is_plain = os.path.isfile(path) or (not os.path.lexists(path) and os.path.isdir(os.path.dirname(path)))
            if name != STANDARD_OUTPUT and (not is_plain or os.path.islink(path)):
                raise UnusualCommandError("unusual_output")
        return output

    def _backend(self, tool: Tool, generator: str, source: str) -> str:
        backend = self.option("backend") or "tblgen"
        if backend not in ("tblgen", "native"):
            raise UsageError(f"unknown backend '{backend}'", hint="it is tblgen or native")
        if backend == "tblgen" or generator not in NATIVE_EMITTERS:
            return "tblgen"
        if refusal := version_refusal(tool.version, where=source):
            refusal.hint = "configure with -DODSBUILD_BACKEND=tblgen" if self.rule else "leave out --odsbuild-backend"
            raise refusal
        return backend

    def _plugins(self, tool: Tool, generator: str) -> list[str]:
        if not self.has_emitter:
            return []
        if generator in tool.generators:
            raise UsageError(f"the emitter '{generator}' has the name of one of the tool's", hint="rename it")
        if files := [os.path.join(self.cwd, file) for file in self._given["emitter"] if file]:
            return files
        if plugin := installed_emitters().get(generator):
            return [plugin]
        raise UsageError(f"no installed emitter is named '{generator}'", hint="name the file that defines it")


def journal_of(tree: str | None, output: str) -> Journal:
    """The launcher's journal for an output, which is named by its real path."""
    return Journal(None if output == STANDARD_OUTPUT else tree, digest(os.fsencode(lasting_path(output))))
