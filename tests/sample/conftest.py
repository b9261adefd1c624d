import pytest

from tests.sample.projects import SAMPLE, build_copy


@pytest.fixture(scope="session")
def compiler(mlir, require):
    """All that it takes to build a tool against libMLIR."""
    require("ninja")
    return require("c++")


# One worker builds each backend's copy, and runs every test of it.
@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(f"sample-{name}")) for name in ("tblgen", "native")],
)
def sample(request, compiler, tmp_path_factory):
    """sample_project, built with one backend."""
    return build_copy(SAMPLE, tmp_path_factory.mktemp(f"sample-{request.param}"), request.param, "calc-opt")
