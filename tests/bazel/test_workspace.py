"""`odsbuild bazel`, and the programs that it writes. Nothing here needs Bazel."""

import os
import shlex
import shutil

import pytest

from tests.helpers.projects import run

IMPORT = "try-import %workspace%/.odsbuild/bazel/bazelrc\n"
AS_BAZEL_DOES = {"PWD": "/proc/self/cwd", "PATH": os.environ["PATH"]}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    (path := tmp_path / "the user's $workspace").mkdir()
    (path / "MODULE.bazel").touch()
    return path


def flags_of(workspace, config):
    lines = map(shlex.split, (workspace / ".odsbuild/bazel/bazelrc").read_text().splitlines())
    return [words[1] for words in lines if words[:1] == [f"build:{config}"]]


def wrapper_of(workspace, config="odsbuild"):
    return next(flag for flag in flags_of(workspace, config) if "=CC=" in flag).partition("=CC=")[2]


def problems(ask, workspace, status):
    findings = ask(workspace, "doctor", status=status)["findings"]
    return {each["name"]: each["status"] for each in findings if each["status"] in ("warning", "error")}


def test_the_import_is_added_once_and_the_users_lines_stay(workspace, ask, gcc):
    (workspace / ".bazelrc").write_text("build -c opt")
    (workspace / "lib").mkdir()
    assert [ask(workspace / "lib", "bazel")["added_import"] for _ in range(2)] == [True, False]
    assert (workspace / ".bazelrc").read_text() == f"build -c opt\n{IMPORT}"
    assert run([wrapper_of(workspace), "--version"], workspace).text == run([gcc, "--version"]).text


def test_the_compiler_is_the_one_that_bazel_would_detect(workspace, ask, gcc, clang, monkeypatch):
    assert ask(workspace, "bazel")["compiler"] == gcc
    of_gcc = wrapper_of(workspace)
    monkeypatch.setenv("CC", clang)
    assert ask(workspace, "bazel")["compiler"] == clang
    assert len({of_gcc, wrapper_of(workspace), wrapper_of(workspace, "odsbuild-fast")}) == 3
    (workspace / "user.rc").write_text("import %workspace%/.bazelrc\nbuild --repo_env=CC=gcc\n")
    (workspace / ".bazelrc").write_text("try-import %workspace%/user.rc\nbuild:other --repo_env=CC=none\n")
    assert ask(workspace, "bazel")["compiler"] == gcc


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--compiler", "no-such-cc"], "cannot find the compiler 'no-such-cc'"),
        (["--compiler", "gcc", "--own-toolchain"], "the toolchain chooses the compiler"),
        (["--rules", ".."], "cannot be a package of this workspace"),
        (["--rules", "lib"], "holds other files"),
    ],
)
def test_wrong_options_change_nothing(workspace, words, complaint):
    (workspace / "lib").mkdir()
    (workspace / "lib/BUILD.bazel").write_text("mine")
    (workspace / "lib/launch-cxx.sh").touch()  # as a toolchain's package may have a copy
    before = sorted(workspace.rglob("*"))
    assert complaint in run(["odsbuild", "bazel", *words], workspace, status=2).text
    assert sorted(workspace.rglob("*")) == before


def test_outside_a_workspace(tmp_path):
    assert "is in no Bazel workspace" in run(["odsbuild", "bazel"], tmp_path, status=2).text


def test_only_fast_mode_keeps_its_results_from_a_remote_cache(workspace, ask):
    ask(workspace, "bazel", "--own-toolchain")
    for config, is_kept in (("odsbuild", False), ("odsbuild-fast", True)):
        flags = flags_of(workspace, config)
        assert ("--noremote_upload_local_results" in flags) == any("no-cache" in flag for flag in flags) == is_kept
        assert not any("=CC=" in flag or "no-remote-exec" in flag for flag in flags)


def test_an_action_outside_the_execution_root_is_compiled_and_told_of(workspace, ask, tmp_path):
    """That is how a remote executor on the same file system would run it."""
    ask(workspace, "bazel")
    (tmp_path / "a.cpp").write_text("int a;\n")
    done = run([wrapper_of(workspace), "-c", "a.cpp", "-o", "a.o"], tmp_path, env=AS_BAZEL_DOES)
    assert done.text.startswith("odsbuild: note: did nothing, as this action does not run in Bazel's execution root")
    assert (tmp_path / "a.o").exists() and not (tmp_path / ".odsbuild").exists()


def test_doctor_notices_what_would_stop_a_build(workspace, ask, cache_dir):
    ask(workspace, "bazel")
    assert problems(ask, workspace, 0) == {"Bazel's compiles": "warning"}
    assert "no build of" in run(["odsbuild", "status"], workspace, status=2).text
    assert "hint: build with --config=odsbuild" in run(["odsbuild", "explain"], workspace, status=2).text
    shutil.rmtree(cache_dir)
    moved = workspace.rename(workspace.with_name("moved"))
    assert {name for name, status in problems(ask, moved, 1).items() if status == "error"} == {
        "Bazel workspace",
        "Bazel's odsbuild cache",
    }
    ask(moved, "bazel")
    assert problems(ask, moved, 0) == {"Bazel's compiles": "warning"}


def test_a_second_workspace_shares_the_objects(tmp_path, ask):
    """The directories are laid out as Bazel's are, which spares a second server."""
    outcomes = []
    for name in ("first", "second"):
        workspace, root = tmp_path / name, tmp_path / f"{name}-base/execroot/main"
        sandbox = tmp_path / f"{name}-base/sandbox/linux-sandbox/1/execroot/main"
        for directory in (workspace, root, sandbox):
            directory.mkdir(parents=True)
        (workspace / "WORKSPACE").touch()
        (workspace / "a.cpp").write_text("const char *name = __FILE__;\n")
        ask(workspace, "bazel")
        for link, target in ((root / ".odsbuild", workspace), (root / "a.cpp", workspace), (sandbox / "a.cpp", root)):
            link.symlink_to(target / link.name)
        assert not run([wrapper_of(workspace), "-g", "-c", "a.cpp", "-o", "a.o"], sandbox, env=AS_BAZEL_DOES).text
        run(["gcc", "-g", "-c", "a.cpp", "-o", "plain.o"], sandbox, env=AS_BAZEL_DOES)
        assert (sandbox / "a.o").read_bytes() == (sandbox / "plain.o").read_bytes()
        outcomes += [each["outcome"] for each in ask(workspace, "explain")["objects"]]
    assert outcomes == ["compiled", "skipped"]


def test_a_project_file_in_the_workspace_keeps_its_own_tree(empty_project, ask):
    root = empty_project.with_demo().root
    (root / "WORKSPACE").touch()
    ask(root, "bazel")
    assert "Bazel workspace" in {each["name"] for each in ask(root, "doctor")["findings"]}
    assert ask(root, "build")["succeeded"] and ask(root, "status")["outputs"]["ran"]
