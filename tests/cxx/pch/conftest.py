import pytest

from tests.cxx.pch.project import LibraryUser


@pytest.fixture(params=["gcc", "clang"])
def project(request, compilers, tmp_path):
    return LibraryUser(tmp_path, compilers[request.param]())


@pytest.fixture
def gcc_project(compilers, tmp_path):
    """For what does not depend on the compiler."""
    return LibraryUser(tmp_path, compilers["gcc"]())
