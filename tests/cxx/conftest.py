import pytest

from tests.cxx.bench import Bench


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
