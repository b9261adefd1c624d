import pytest

from tests.helpers.sample import SAMPLE, build_copy

BUILDS = ("tblgen", "native", "native-cmake")


# One worker makes each build, and runs every test of it.
@pytest.fixture(
    scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(f"sample-{name}")) for name in BUILDS]
)
def sample(request, mlir, compiler, tmp_path_factory):
    """sample_project, built with one backend, from its Ninja file or with CMake."""
    backend, _, cmake = request.param.partition("-")
    return build_copy(SAMPLE, tmp_path_factory.mktemp(request.param), backend, "calc-opt", cmake_with=cmake and mlir)
