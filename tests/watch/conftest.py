import pytest

from tests.helpers.projects import Project
from tests.helpers.watching import Watch, save


@pytest.fixture(autouse=True)
def _saving_in_one_step(monkeypatch):
    monkeypatch.setattr(Project, "write", lambda project, name, content: save(project.root / name, content))


@pytest.fixture
def start():
    started = []

    def start(root, *words, **options):
        started.append(Watch(root, *words, **options))
        return started[-1]

    yield start
    for watch in started:
        watch.stop()


@pytest.fixture
def project(empty_project):
    return empty_project.with_demo(include_dirs=("override", "include"))


@pytest.fixture
def watch(project, start):
    return start(project.root).ready()
