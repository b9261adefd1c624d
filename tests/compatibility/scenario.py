"""One use of every public interface, with the odsbuild that is first on PATH. Releases and tests play the same one."""

import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

from tests.compatibility import facts
from tests.compatibility.storage import installed_python, save
from tests.helpers.projects import run, write

HERE = Path(__file__).parent
RELEASES = sorted((HERE / "releases").iterdir())
PACKAGED_EMITTER = 'from odsbuild.api import emitter\nmain = emitter("gen-packaged", reads=[])(lambda context: "hi")\n'
# It reads more than any declaration or probe can tell, so the guard has to catch it.
FORK = """\
#!/bin/sh
# odsbuild-reads: {0}
[ "$1" = -gen-pass-doc ] || exec {0} "$@"
{0} "$@" || exit
shift
{0} -print-records "$@" | grep 'kind = 7'; true
"""


def edit(root, old, new, name="include/Passes.td"):
    path = root / name
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


def report(root, *words, status=0):
    return json.loads(run(["odsbuild", *words, "--json"], root, status).stdout)


class Scenario:
    def __init__(self, root, mlir):
        self.root, self.mlir, self.facts = root, mlir, set()
        self.environment = {**os.environ, "ODSBUILD_CACHE_DIR": str(root / "cache")}
        shutil.copytree(HERE / "project", root)

    def run(self, *command, status=0, **variables):
        return run(command, self.root, status, env={**self.environment, **variables})

    def json(self, command, *words, status=0):
        result = json.loads(self.run("odsbuild", *command.split(), *words, "--json", status=status).stdout)
        self.facts.update(facts.shape(result, f"json ({command}) "))
        return result

    def configure_cmake(self, tree, *options):
        settings = {
            "CMAKE_PROJECT_INCLUDE": self.run("odsbuild", "cmake-file").text.strip(),
            "CMAKE_MODULE_PATH": f"{self.mlir.library_dir}/cmake/llvm",
            "CMAKE_CXX_COMPILER": shutil.which("g++"),
            "CMAKE_CXX_COMPILER_WORKS": "ON",
            "CMAKE_SUPPRESS_REGENERATION": "ON",
            "MLIR_TABLEGEN_EXE": self.mlir.tblgen,
            "ODSBUILD_EXECUTABLE": shutil.which("odsbuild"),
            "ODSBUILD_TABLEGEN_PROJECTS": "LISTED",
        }
        defined = (f"-D{name}={value}" for name, value in settings.items())
        return self.run("cmake", "-GNinja", "-S", Path(tree).parent, "-B", tree, *defined, *options)

    def build_trees(self):
        """Builds a plain tree, one with a fragment and one of CMake's, before and after an edit."""
        self.json("configure", "-B", "plain")
        self.json("configure", "-B", "fragment", "--fragment", "fragment/odsbuild.ninja")
        write(self.root / "fragment/build.ninja", "include ../compile.ninja\n")
        self.configure_cmake("cmake")
        self.ninja("plain", "fragment", "cmake")
        edit(self.root, '"11"', '"12"')
        self.ninja("plain", "fragment", "cmake")
        self.build_dialect()
        self.facts.update(facts.stored_shapes(self.root))

    def build_dialect(self):
        """Two more trees, with declared reads, bases and a split file: one with Ninja steps, and one of CMake's."""
        dialect = self.root / "dialect"
        save(dialect / "fork-tblgen", FORK.format(self.mlir.tblgen).encode())
        self.run("odsbuild", "-C", dialect, "configure", "-B", "steps", "--fragment", "steps/odsbuild.ninja")
        write(dialect / "steps/build.ninja", "include ../compile.ninja\n")
        self.configure_cmake(
            "dialect/fast",
            f"-DCMAKE_PROJECT_INCLUDE={self.run('odsbuild', 'cmake-file', '--fast').text.strip()}",
            f"-DODSBUILD_GENERATOR_READS={dialect / 'reads.json'}",
            "-DODSBUILD_OPS_PER_SHARD=2",
        )
        self.ninja("dialect/steps", "dialect/fast")
        edit(dialect, "kind = 6", "kind = 7", "include/Steps.td")
        self.ninja("dialect/steps")
        self.run("odsbuild", "-C", dialect, "verify", "-B", "steps", status=1)
        self.run("odsbuild", "-C", dialect, "build", "-B", "steps")
        edit(dialect, "<40>", "<41>", "include/Toy.td")
        self.ninja("dialect/steps", "dialect/fast")

    def ninja(self, *trees):
        for tree in trees:
            self.run("ninja", "-j1", "-C", tree)

    def use_the_rest(self):
        self.names()
        self.project_file()
        self.build_reports()
        self.reports()
        self.watch()
        self.launchers()
        self.facts.update(facts.stored_shapes(self.root))
        self.cache_commands()

    def names(self):
        for command in ("odsbuild", "odsbuild-cxx"):
            self.facts.update(facts.command_line(command))
        self.facts.update(f"api {fact}" for fact in self.python(HERE / "api_facts.py").splitlines())
        for manifest in ("plain/build.ninja", "fragment/odsbuild.ninja"):
            self.facts.update(facts.ninja_names(self.root / manifest))
        self.facts.update(f"cmake lists {line}" for line in self.lines("cmake/.odsbuild/outputs"))
        # A variable that only the command line sets has no type, so the module is left to find this one.
        printed = self.configure_cmake("cmake", "-UODSBUILD_EXECUTABLE").text
        self.facts.update(re.findall(r"cmake function \w+", printed))
        cache = (self.root / "cmake/CMakeCache.txt").read_text()
        declared = re.findall(r"^(ODSBUILD_\w+):(?!UNINITIALIZED|INTERNAL)", cache, re.MULTILINE)
        self.facts.update(f"cmake variable {name}" for name in declared)
        assert "odsbuild-cxx" in self.run("ninja", "-C", "cmake", "-t", "commands").text
        self.configure_cmake("cmake", "-DODSBUILD_CXX=OFF")
        assert "odsbuild-cxx" not in self.run("ninja", "-C", "cmake", "-t", "commands").text

    def python(self, script):
        return self.run(installed_python(), "-I", script).text

    def lines(self, name):
        return (self.root / name).read_text().splitlines()

    def project_file(self):
        """Every key is accepted, and an installed package's emitter is found."""
        other = self.root.with_name("other")
        shutil.copytree(HERE / "project", other)
        (other / "tblgen").symlink_to(self.mlir.tblgen)
        (other / "every-key.toml").replace(other / "odsbuild.toml")
        configured = json.loads(self.run("odsbuild", "-C", other, "configure", "--json").stdout)
        self.facts.update(f"project file makes {output}" for output in configured["outputs"])

        write(other / "site/packaged.py", PACKAGED_EMITTER)
        write(other / "site/packaged-1.dist-info/METADATA", "Name: packaged\nVersion: 1\n")
        write(other / "site/packaged-1.dist-info/entry_points.txt", "[odsbuild.emitters]\ngen-packaged = packaged:main")
        write(other / "odsbuild.toml", '[[target]]\ninput = "include/Base.td"\noutputs = { Hi = "gen-packaged" }\n')
        self.run("odsbuild", "-C", other, "build", "-B", "second", PYTHONPATH=str(other / "site"))
        assert (other / "second/gen/Hi").read_text() == "hi"

    def build_reports(self):
        """On the build that followed an edit to one op."""
        for command in ("status", "hotspots", "report", "doctor"):
            self.json(command, "-B", "dialect/fast")
        self.json("explain", "-B", "dialect/fast", "Ops.cpp.o")
        self.json("affected", "-B", "dialect/fast", "PushOp")

    def reports(self):
        self.json("explain", "-B", "fragment")
        self.json("explain", "-B", "fragment", "main.o")
        for subject in ("Widen", "Width", "include/Base.td"):
            self.json("affected", "-B", "fragment", subject)
        self.json("graph", "-B", "plain")
        self.json("graph", "-B", "plain", "Widen")
        self.json("records", "include/Passes.td", "-I", "include")
        self.json("verify", "-B", "plain")
        self.json("doctor", "-B", "plain")
        self.json("cache show", "-B", "plain", "Passes.h.inc")

        self.run("git", "init", "-q")
        self.run("git", "add", "include", "notes.py", "odsbuild.toml")
        self.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "-m.")
        edit(self.root, '"21"', '"22"')
        self.json("affected", "-B", "plain", "--since", "HEAD")
        self.json("explain", "-B", "plain")
        self.json("build", "-B", "plain")
        self.ninja("fragment")

        # A comment, a flag, an include that finds another file, and an error.
        edit(self.root, "def Greeting", "// Said first.\ndef Greeting")
        self.json("build", "-B", "plain")
        write(self.root / "odsbuild.toml", "\n".join(self.lines("odsbuild.toml")).replace("=Demo", "=Other"))
        self.build_and_explain()
        write(self.root / "plain/Base.td", "\n".join(self.lines("include/Base.td")).replace('"int"', '"long"'))
        self.build_and_explain()
        edit(self.root, "def Greeting : Note", "def Greeting : Unknown")
        self.build_and_explain(status=1)
        edit(self.root, '"Base.td"', '"Absent.td"')
        self.json("graph", "-B", "plain", status=None)
        self.json("affected", "-B", "plain", "--since", "HEAD", status=None)
        edit(self.root, '"Absent.td"', '"Base.td"')
        edit(self.root, "Unknown", "Note")
        (self.root / "plain/Base.td").unlink()
        self.build_and_explain()
        edit(self.root, "def Greeting", 'def Farewell : Note<"bye">;\ndef Greeting')
        self.build_and_explain()
        write(self.root / "include/Wrong.td", "class PassBase;\ndef Wrong : PassBase;\n")
        self.json("init", "--dry-run", "--force")

    def build_and_explain(self, status=0):
        self.json("build", "-B", "plain", status=status)
        self.json("explain", "-B", "plain")

    def watch(self):
        command = ["odsbuild", "watch", "-B", "plain", "--json", "--then", "true"]
        with subprocess.Popen(command, cwd=self.root, env=self.environment, stdout=subprocess.PIPE) as watcher:
            deadline = threading.Timer(120, watcher.terminate)
            deadline.start()
            try:
                is_edited = False
                for event in map(json.loads, watcher.stdout):
                    self.facts.update(facts.shape(event, f"json (watch {event['event']}) "))
                    if event["event"] == "watching":
                        edit(self.root, '"12"', '"13"')
                        is_edited = True
                    elif is_edited and event.get("records"):
                        break
            finally:
                deadline.cancel()
                watcher.terminate()

    def launchers(self):
        """For their options and their counters."""
        generate = [self.mlir.tblgen, "-gen-pass-doc", "-Iinclude", "include/Passes.td", "-o", "a.md"]
        self.run("odsbuild-tblgen", "--odsbuild-tree=loose", *generate, "-d", "a.d", "--odsbuild-target=named")
        assert self.lines("a.d")[0].startswith("named:")
        self.run("odsbuild-tblgen", "--odsbuild-reads=dialect/reads.json", "--odsbuild-backend=native", *generate)
        toy = [self.mlir.tblgen, "-gen-toy-decls", "dialect/include/Toy.td"]
        assert "class PushOp" in self.run("odsbuild-tblgen", "--odsbuild-emitter=dialect/ops.py", *toy).text
        self.run("odsbuild-tblgen", *generate, "--no-such-option", status=1)
        self.run("odsbuild-tblgen", *generate, "-o", "b.md", status=None)
        self.run("odsbuild-tblgen", *generate, "--version")
        self.run("odsbuild-tblgen", self.mlir.tblgen, "-gen-pass-doc", "absent.td", status=1)
        write(self.root / "Plain.cpp", "int number;\n")
        write(self.root / "Wrong.cpp", "int number\n")
        self.run("odsbuild-cxx", "--odsbuild-verify", "g++", "-Ifragment/gen", "-c", self.root / "src/main.cpp")
        self.run("odsbuild-cxx", "g++", "-c", "Plain.cpp")
        # A header with a declaration that has no clear end counts whole.
        header = (self.root / "fragment/gen/Passes.h.inc").read_text()
        write(self.root / "src/Passes.h.inc", header + "inline int (*odd())(int) { return nullptr; }\n")
        self.run("odsbuild-cxx", "--odsbuild-tree=fragment", "g++", "-c", self.root / "src/main.cpp", "-o", "whole.o")
        self.json("explain", "-B", "fragment", "whole.o")
        (self.root / "src/Passes.h.inc").unlink()
        self.run("odsbuild-cxx", "g++", "-c", "Wrong.cpp", status=1)
        self.run("odsbuild-cxx", "g++", "-E", "Plain.cpp")

    def cache_commands(self):
        self.json("cache stats")
        entry, *_ = self.json("cache list")["entries"]
        (path,) = self.root.glob(f"cache/*/output/*/{entry['key']}")
        write(path, "damaged")
        self.json("cache verify", status=1)
        self.json("cache prune", "--max-size", "1K", "--dry-run")
        self.json("cache clear")
