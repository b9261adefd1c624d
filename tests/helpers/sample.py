"""Building a copy of a project that has its own Ninja file, and running the tool that comes out."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "sample_project"


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@dataclass(frozen=True)
class Built:
    backend: str
    source: Path
    tool: Path

    @property
    def build(self):
        return self.tool.parent

    def run(self, *arguments, stdin=None):
        """The tool's output, as bytes. It must succeed."""
        result = subprocess.run([self.tool, *arguments], input=stdin, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout

    @property
    def uses_cmake(self):
        return (self.build / "CMakeCache.txt").exists()

    def generated(self, name):
        return (self.build / ("include" if self.uses_cmake else "gen") / name).read_text()

    def ninja(self, *targets, file=None):
        file = file or ("build.ninja" if self.uses_cmake else "../build.ninja")
        # One job: the other test workers have the other cores.
        return check("ninja", "-j1", "-C", self.build, "-f", file, *targets)


def build_copy(project, directory, backend, tool, *, cmake_with=None):
    """With `cmake_with`, an MLIR, the project's CMakeLists.txt is used in place of its Ninja file."""
    source = directory / project.name
    shutil.copytree(project, source, ignore=shutil.ignore_patterns("bazel-*", "build", "build-*"))
    if cmake_with:
        module = f"-DCMAKE_PROJECT_INCLUDE={check('odsbuild', 'cmake-file').strip()}"
        package = f"-DMLIR_DIR={cmake_with.library_dir}/cmake/mlir"
        check("cmake", "-GNinja", "-B", "build", module, package, f"-DODSBUILD_BACKEND={backend}", cwd=source)
    else:
        check("odsbuild", "configure", "--backend", backend, "--fragment", "build/odsbuild.ninja", cwd=source)
    built = Built(backend, source, source / "build" / tool)
    built.ninja()
    return built
