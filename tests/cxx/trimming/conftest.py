import pytest


@pytest.fixture
def is_sliced():
    return True
