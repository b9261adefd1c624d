import os
import re
import shutil

import pytest

from benchmarks.offline_bazel import OfflineBazel
from tests.bazel.workspace import Package
from tests.helpers.sample import SAMPLE

# With the macro, it has enough text for a base to be worth making.
LIBRARY = "#pragma once\n#ifdef HEAVY\n#include <map>\n#include <regex>\n#endif\n"


@pytest.fixture(scope="module")
def bazel(tmp_path_factory, mlir):
    """The one server. Its workspace has two external repositories: MLIR, and a library of one header."""
    if not (program := os.environ.get("ODSBUILD_TEST_BAZEL")):
        pytest.skip("needs Bazel 7, named by $ODSBUILD_TEST_BAZEL: .ci/run installs it")
    root = tmp_path_factory.mktemp("bazel")
    (root / "library").mkdir()
    (root / "library/WORKSPACE").touch()
    (root / "library/Library.h").write_text(LIBRARY)
    (root / "library/BUILD").write_text(
        'cc_library(name = "library", hdrs = ["Library.h"], includes = ["."], visibility = ["//visibility:public"])\n'
    )
    with OfflineBazel(program, root) as server:
        shutil.copytree(SAMPLE / "bazel", server.workspace / "bazel")
        library = f'local_repository(name = "library", path = "{root}/library")\n'
        (server.workspace / "WORKSPACE").write_text((SAMPLE / "WORKSPACE").read_text() + library)
        prefix = os.path.dirname(mlir.include_dirs[0])
        (server.workspace / ".bazelrc").write_text(f"build --cxxopt=-std=c++17 --repo_env=MLIR_PREFIX={prefix}")
        yield server


@pytest.fixture
def package(bazel, request):
    """A new package, in a workspace that has no record of a build."""
    for name in ("cxx", "journals"):
        shutil.rmtree(bazel.workspace / ".odsbuild" / name, ignore_errors=True)
    return Package(bazel, re.sub(r"\W", "_", request.node.name))


@pytest.fixture(scope="session")
def gcc(require):
    return require("gcc")


@pytest.fixture(scope="session")
def clang(require):
    return os.path.realpath(require("clang++"))
