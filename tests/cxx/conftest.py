import pytest

from odsbuild.backends.mlir import find_mlir
from tests.cxx.bench import OTHER_TOOLS, Bench


@pytest.fixture(scope="session")
def compilers(require):
    return {"gcc": lambda: require("g++"), "clang": lambda: require("clang++")}


@pytest.fixture
def is_sliced():
    """Whether a bench gives the compiler slices. `in_both_modes` and the folder trimming/ override this."""
    return False


@pytest.fixture(params=["gcc", "clang"])
def bench(request, compilers, tmp_path, is_sliced):
    """A small project, once for each compiler."""
    return Bench(tmp_path, compilers[request.param](), is_sliced)


@pytest.fixture
def gcc_bench(compilers, tmp_path, is_sliced):
    """For what does not depend on the compiler."""
    return Bench(tmp_path, compilers["gcc"](), is_sliced)


@pytest.fixture
def clang_bench(compilers, tmp_path, is_sliced):
    """For what only Clang has."""
    return Bench(tmp_path, compilers["clang"](), is_sliced)


@pytest.fixture(params=[None, *OTHER_TOOLS])
def any_mlir(request, mlir):
    """The installed MLIR, and each that $ODSBUILD_TEST_TBLGENS lists."""
    return find_mlir(request.param) if request.param else mlir
