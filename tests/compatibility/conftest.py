import pytest

from tests.compatibility.scenario import RELEASES
from tests.compatibility.storage import places, unpack


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def root(release, tmp_path, mlir, require, monkeypatch):
    """The project, its trees and their cache, as the release left them."""
    for program in ("ninja", "cmake", "g++"):
        require(program)
    unpack(release / "files", tmp_path, places(tmp_path, mlir))
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path
