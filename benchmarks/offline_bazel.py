"""A Bazel server that downloads nothing, for the benchmark and the tests."""

from __future__ import annotations

import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# Bazel 7 asks for these two repositories in every workspace.
_STAND_INS = {
    "rules_cc": {"cc/defs.bzl": "cc_toolchain = native.cc_toolchain\ncc_toolchain_suite = native.cc_toolchain_suite\n"},
    "rules_java_builtin": {
        "java/repositories.bzl": "def rules_java_dependencies(): pass\ndef rules_java_toolchains(): pass\n",
        "toolchains/local_java_repository.bzl": "def local_java_repository(**attributes): pass\n",
        "toolchains/jdk_build_file.bzl": 'JDK_BUILD_TEMPLATE = ""\n',
    },
}
_SMALL_JAVA = ("-Xmx700m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


@dataclass(frozen=True)
class BazelBuild:
    """What came of one `bazel build`. The counters go by the mnemonic of the actions."""

    status: int
    printed: str
    actions: Counter[str]
    cpu_seconds: dict[str, float]


class OfflineBazel:
    """One server for `root`/workspace, which runs one action at a time. It ends with a `with`."""

    def __init__(self, program: str, root: Path) -> None:
        self.workspace = root / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self._events = root / "events.json"
        lines = ["common --noenable_bzlmod --repository_disable_download --noshow_progress", "build --jobs=1"]
        for repository, files in _STAND_INS.items():
            for name, text in files.items():
                (path := root / repository / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
                path.with_name("BUILD").touch()
            (root / repository / "WORKSPACE").touch()
            lines.append(f"common --override_repository={repository}={root / repository}")
        (root / "bazelrc").write_text("\n".join([*lines, ""]))
        self._start = [program, f"--output_base={root / 'base'}", f"--bazelrc={root / 'bazelrc'}"]
        self._start += ["--nosystem_rc", "--nohome_rc", "--max_idle_secs=600"]
        self._start += [f"--host_jvm_args={option}" for option in _SMALL_JAVA]
        # conda-forge's Bazel has no Java inside it.
        if (java := Path(program).resolve().parent.parent / "lib/jvm").is_dir():
            self._start.append(f"--server_javabase={java}")

    def __enter__(self) -> OfflineBazel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.run("clean", "--expunge")  # It also ends the server, and removes its read-only directories.

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self._start, *words], cwd=self.workspace, capture_output=True, text=True)

    def build(self, *words: str) -> BazelBuild:
        self._events.unlink(missing_ok=True)
        done = self.run("build", f"--build_event_json_file={self._events}", *words)
        events = map(json.loads, self._events.read_text().splitlines() if self._events.exists() else ())
        summaries = (event.get("buildMetrics", {}).get("actionSummary", {}) for event in events)
        rows = {row["mnemonic"]: row for summary in summaries for row in summary.get("actionData", ())}
        return BazelBuild(
            done.returncode,
            done.stderr,
            Counter({name: int(row.get("actionsExecuted", 0)) for name, row in rows.items()}),
            {
                name: sum(float(row.get(kind, "0s").removesuffix("s")) for kind in ("userTime", "systemTime"))
                for name, row in rows.items()
            },
        )
