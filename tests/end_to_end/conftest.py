import pytest

from tests.helpers.sample import SAMPLE, build_copy


# One worker builds each backend's copy, and runs every test of it.
@pytest.fixture(
    scope="session",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(f"sample-{name}")) for name in ("tblgen", "native")],
)
def sample(request, compiler, tmp_path_factory):
    """sample_project, built with one backend."""
    return build_copy(SAMPLE, tmp_path_factory.mktemp(f"sample-{request.param}"), request.param, "calc-opt")
