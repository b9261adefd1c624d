import pytest

from odsbuild.backends.mlir import find_mlir
from tests.cxx.bench import OTHER_TOOLS, Bench


@pytest.fixture(scope="session")
def compilers(require):
    return {"gcc": lambda: require("g++"), "clang": lambda: require("clang++")}


@pytest.fixture(params=["gcc", "clang"])
def bench(request, compilers, tmp_path):
    """A small project, once for each compiler."""
    return Bench(tmp_path, compilers[request.param]())


@pytest.fixture
def gcc_bench(compilers, tmp_path):
    """For what does not depend on the compiler."""
    return Bench(tmp_path, compilers["gcc"]())


@pytest.fixture(params=[None, *OTHER_TOOLS])
def any_mlir(request, mlir):
    """The installed MLIR, and each that $ODSBUILD_TEST_TBLGENS lists."""
    return find_mlir(request.param) if request.param else mlir
