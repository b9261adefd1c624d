"""The backend that runs the user's own tblgen."""

from __future__ import annotations

import os

from odsbuild.backends.findings import Findings
from odsbuild.backends.interface import STANDARD_OUTPUT, Backend, Job, spell_flags
from odsbuild.backends.tool_runs import run_aside, run_in_place, run_printing
from odsbuild.keys.reads import TABLE, Reads
from odsbuild.support.hashing import digest_file
from odsbuild.support.process import QUICK_MEMORY, write_stderr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.findings import ProbeEntry
    from odsbuild.backends.interface import Generated
    from odsbuild.backends.tool import Tool
    from odsbuild.cache.store import Cache
    from odsbuild.keys.builder import UnitKeys
    from odsbuild.keys.declared_reads import DeclaredTool
    from odsbuild.support.disk import Disk

_DECLARE = "in the file that `generator_reads` or ODSBUILD_GENERATOR_READS names"
_DECLARE_PARTS = "name the real tool, or a script that lists all it runs and reads in a `# odsbuild-reads:` line"
# A crash is one of the answers to a probe, and a readable backtrace takes seconds.
_QUICK_CRASH = "disable-symbolication"


class TblgenBackend(Backend):
    """Runs the generators of one tblgen program."""

    def __init__(self, tool: Tool, cache: Cache, disk: Disk) -> None:
        self.tool = tool
        self._cache = cache
        self._disk = disk
        is_described = tool.is_stock and TABLE.describes(tool.name, tool.version)
        self._table = TABLE.generators_of(tool.version) if is_described else {}
        self._declared: dict[str, DeclaredTool | None] = {"": None}
        self._findings = Findings(tool, cache, None)
        # Hundreds of jobs ask the same. The table is replaced whenever a finding is made.
        self._reads: dict[tuple[object, ...], Reads | None] = {}

    def use_state(self, directory: str | None) -> None:
        if directory is not None and directory != self._findings.state:
            self._findings, self._reads = Findings(self.tool, self._cache, directory), {}

    def update_state(self) -> None:
        self._findings.update_tree()

    def header(self, job: Job) -> dict[str, str]:
        header = {
            "tool": self.tool.digest,
            "generator": job.generator,
            "flags": spell_flags(job.defines, job.options),
            "input name": _printed_name(job.input),
        }
        is_on_files = self.reads(job) is None
        if self._may_depend_on_output(job) or (is_on_files and not self.tool.is_wrapper):
            is_by_path = self.tool.handles_output
            header["output name"] = os.path.relpath(job.output, job.cwd) if is_by_path else os.path.basename(job.output)
        if self.why_never_reused(job):
            header["reused"] = "never"
        elif is_on_files:
            header["files named by flags"] = " ".join(map(digest_file, self._named_files(job)))
        elif job.reads_file and (declared := self._declared_reads(job)) is not None:
            header["declared reads"] = repr(declared)
        return header

    def front_end_header(self, job: Job) -> dict[str, str]:
        return {"tool": self.tool.digest, "flags": spell_flags(job.defines, _front_end_options(job))}

    def reads(self, job: Job) -> Reads | None:
        answers = self._reads
        question = (job.generator, job.reads_file, self._may_depend_on_output(job), *job.options)
        if question not in answers:
            answers[question] = self._work_out_reads(job)
        return answers[question]

    def _work_out_reads(self, job: Job) -> Reads | None:
        known = self._known_reads(job)
        if known is None or self.why_never_reused(job) or self._findings.contradiction or self._unknown_options(job):
            return None
        probed = self._probe_of(job)
        if probed is not None and probed["refusal"]:
            return None
        # A declaration answers for all that the generator reads.
        doubts = self.tool.foreign_words if self._declared_reads(job) is None else []
        return Reads(**(known.as_document() if probed is None else probed["reads"]), doubts=doubts)

    def why_on_files(self, job: Job) -> tuple[str, str]:
        name = os.path.basename(self.tool.path)
        if reason := self.why_never_reused(job):
            if not self.tool.unknown_parts:
                return reason, f"declare the tool {_DECLARE}"
            return reason, "install ldd" if "libraries" in reason else _DECLARE_PARTS
        if self._findings.contradiction:
            return self._findings.contradiction, "none for this build of the tool"
        if self._known_reads(job) is None:
            reason = f"odsbuild does not know what {job.generator or 'the default generator'} of {name} reads"
            return reason, f"declare it {_DECLARE}"
        for option in self._unknown_options(job):
            reason = f"odsbuild does not know what the option -{option.partition('=')[0]} does"
            return reason, f"if it makes the generator read nothing more, list it under `generator_options` {_DECLARE}"
        probed = self._probe_of(job)
        return f"a probe showed that {probed['refusal'] if probed else ''}", f"declare all that it reads {_DECLARE}"

    def dependencies(self, job: Job) -> list[str]:
        return [*self.tool.files, *self._named_files(job), *filter(None, [job.reads_file])]

    def why_never_reused(self, job: Job) -> str:
        tool = self.tool
        if tool.unknown_parts or tool.is_stock or tool.is_wrapper or self._declared_tool(job):
            return tool.unknown_parts
        return f"{os.path.basename(tool.path)} is none of LLVM's tools, and may read more than it is given"

    def has_unknown_dependencies(self, job: Job) -> bool:
        return bool(self.tool.unknown_parts)

    def generate(self, job: Job) -> Generated:
        if self._prints(job):
            return run_printing(job, self._named_paths(job))
        return run_aside(job, self._named_paths(job), is_near=self.tool.handles_output)

    def generate_in_place(self, job: Job) -> Generated:
        if job.plain_words or not self._prints(job):
            return run_in_place(job)
        made = self.generate(job)
        made.is_whole = False
        return made

    def check(self, job: Job) -> Generated:
        declared = self._declared_tool(job)
        choices = [declared.front_end_check if declared else "", *TABLE.front_end_checks]
        # With no generator, a tblgen prints its records.
        generator = next((name for name in choices if name in self.tool.generators), "")
        check = _changed(job, generator=generator, options=_front_end_options(job))
        needs_output = self.tool.is_wrapper and self._may_depend_on_output(job)
        return run_aside(check, []) if needs_output else run_printing(check, [], QUICK_MEMORY)

    def test_reads(self, job: Job, keys: UnitKeys) -> bool:
        if self._probe_of(job) is None and (known := self._known_reads(job)) is not None:
            self._findings.probe_once(self._subject(job), repr(known), lambda: self._probe(job, keys, known))
        # Another thread may just have probed, too.
        is_tested, self._reads = self.has_tested_reads(job), {}
        return is_tested

    def has_tested_reads(self, job: Job) -> bool:
        return self._probe_of(job) is not None

    def contradict(self, job: Job) -> None:
        output = os.path.basename(job.output)
        reason = f"{job.generator} once made another {output} from the same records"
        if not self._findings.contradiction:
            write_stderr(
                f"{self.tool.path}: warning: from now on odsbuild keys this tool on whole files, as {reason}\n"
                "  hint: build once more, to make again the outputs that were spared\n"
            )
            self._findings.contradict(reason)
            self._reads = {}

    def _probe(self, job: Job, keys: UnitKeys, known: Reads) -> ProbeEntry | None:
        from odsbuild.backends.probe import Probe
        from odsbuild.backends.tool_words import words_to_probe

        options = [*job.options, _QUICK_CRASH] if _QUICK_CRASH in self.tool.options else job.options

        def generate(path: str, is_undisturbed: bool) -> Generated:
            trial = _changed(job, input=path, options=options)
            # The results are compared, so this also shows whether a binary prints just what it would write.
            prints = self._prints(job) or (is_undisturbed and not self._may_depend_on_output(job))
            return run_printing(trial, []) if prints else run_aside(trial, [])

        self._cache.count("generate.probes")
        words = words_to_probe(tuple(self.tool.own_code), self.tool.digest)
        entry = Probe(keys, known, words, generate, lambda path: not self.check(_changed(job, input=path)).status).run()
        if entry is None or not self.tool.is_current():
            return None
        if self._declared_reads(job) is not None:
            _warn_of_declaration(job, known, entry)
        return entry

    def _probe_of(self, job: Job) -> ProbeEntry | None:
        return self._findings.probe_of(self._subject(job), repr(self._known_reads(job)))

    def _subject(self, job: Job) -> str:
        """What one probe speaks for: a generator with these options, whatever their values."""
        options = sorted({option.partition("=")[0] for option in job.options}.difference(TABLE.front_end_options))
        return " ".join([job.generator, *options, "o" if self._may_depend_on_output(job) else ""])

    def _may_depend_on_output(self, job: Job) -> bool:
        """Whether the job must be run with -o, and keyed on the output's name, whatever a probe shows."""
        if job.output == STANDARD_OUTPUT:
            return False
        is_wanted = self.tool.is_wrapper and (job.has_output_option or self.tool.handles_output)
        return is_wanted or job.generator not in self._table

    def _prints(self, job: Job) -> bool:
        """Whether the job is run without -o. For a binary, that only saves a scratch directory."""
        if job.output == STANDARD_OUTPUT:
            return True
        if self._may_depend_on_output(job):
            return False
        return self.tool.is_wrapper or (self.reads(job) is not None and self._probe_of(job) is not None)

    def _known_reads(self, job: Job) -> Reads | None:
        """What the table and the project's declaration say."""
        listed, declared = self._table.get(job.generator), self._declared_reads(job)
        return listed | declared if listed and declared else listed or declared

    def _declared_reads(self, job: Job) -> Reads | None:
        tool = self._declared_tool(job)
        declared = tool.generators.get(job.generator) if tool else None
        return TABLE.generators_of(self.tool.version)[declared] if isinstance(declared, str) else declared

    def _declared_tool(self, job: Job) -> DeclaredTool | None:
        if job.reads_file not in self._declared:
            from odsbuild.keys.declared_reads import read_declared_tools

            tools = read_declared_tools(job.reads_file, self._disk.read(job.reads_file))
            self._declared[job.reads_file] = tools.get(os.path.basename(self.tool.path)) or tools.get(self.tool.name)
        return self._declared[job.reads_file]

    def _unknown_options(self, job: Job) -> list[str]:
        declared = self._declared_tool(job)
        known = (*TABLE.generator_options, *TABLE.front_end_options, *(declared.options if declared else ()))
        return [option for option in job.options if option.partition("=")[0] not in known]

    def _named_files(self, job: Job) -> list[str]:
        return list(filter(os.path.isfile, self._named_paths(job)))

    def _named_paths(self, job: Job) -> list[str]:
        """An option that we do not know may name a file that the generator reads or writes."""
        values = [option.partition("=")[2] for option in self._unknown_options(job)]
        return [path for value in values if not os.path.isdir(path := os.path.join(job.cwd, value))]


def _changed(job: Job, **fields: object) -> Job:
    copy = Job.from_document(job.as_document())
    vars(copy).update(fields)
    return copy


def _warn_of_declaration(job: Job, known: Reads, entry: ProbeEntry) -> None:
    start = f"{job.reads_file}: warning: a probe of {job.generator} showed that"
    if entry["refusal"]:
        write_stderr(f"{start} {entry['refusal']}, so it is keyed on whole files\n")
    elif missing := Reads(**entry["reads"]).beyond(known):
        write_stderr(f"{start} its declaration lacks {missing}\n  hint: add that; until then odsbuild adds it\n")


def _printed_name(path: str) -> str:
    """Generators print the input's last part. Documentation also links to an input inside LLVM's source tree."""
    start = path.find(TABLE.docs_link_input_from)
    return path[start:] if start >= 0 else os.path.basename(path)


def _front_end_options(job: Job) -> list[str]:
    return [option for option in job.options if option.partition("=")[0] in TABLE.front_end_options]
