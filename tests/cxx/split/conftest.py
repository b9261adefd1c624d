import pytest

from tests.cxx.split.dialect import SmallDialect


@pytest.fixture(params=["gcc", "clang"])
def dialect(request, compilers, tmp_path):
    return SmallDialect(tmp_path, compilers[request.param]())


@pytest.fixture
def gcc_dialect(compilers, tmp_path):
    """For what does not depend on the compiler."""
    return SmallDialect(tmp_path, compilers["gcc"]())
