"""`verify` and `doctor`."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from odsbuild.cache.store import Cache
from odsbuild.cache.upkeep import stored_files
from odsbuild.support.resources import rules_path
from tests.helpers.projects import DIALECT, OPS, OUTPUTS, run, stamps, write
from tests.helpers.toy import Toy


def statuses(report):
    return {Path(output["output"]).name: output["status"] for output in report["outputs"]}


def test_verify_runs_every_generator_and_writes_nothing(built, ask):
    before = built.mtimes(), Cache().ledger.counters(), len(stored_files(Cache().root))
    assert statuses(ask(built.root, "verify")) == dict.fromkeys(OUTPUTS, "identical")
    assert built.spy.take() == sorted(words[0] for words in OUTPUTS.values())
    assert statuses(ask(built.root, "verify", "Types.h.inc")) == {"Types.h.inc": "identical"}
    assert before == (built.mtimes(), Cache().ledger.counters(), len(stored_files(Cache().root)))


def test_verify_tells_the_causes_apart(built, ask, read, tmp_path):
    def verify():
        return statuses(ask(built.root, "verify", status=1))

    built.spy.hook('[ "$1" = -gen-op-decls ] && echo "// unseen"; [ "$1" = -gen-op-defs ] && echo $$')
    assert verify() == {"Ops.h.inc": "wrong", "Ops.cpp.inc": "unstable", "Types.h.inc": "identical"}
    assert "+// unseen" in read(built.root, "verify", "Ops.h.inc", status=1)
    built.spy.hook("")
    built.edit("include/Ops.td", "pushes", "shoves")
    built.output("Ops.cpp.inc").unlink()
    built.write(built.output("Types.h.inc"), "by hand\n")
    assert verify() == {"Ops.h.inc": "outdated", "Ops.cpp.inc": "missing", "Types.h.inc": "edited"}
    built.append("include/Ops.td", "def Broken : Nothing;\n")
    assert set(verify().values()) == {"failed"}


def test_verify_does_not_believe_cached_pieces(empty_project, ask):
    project = empty_project.with_demo(top='backend = "native"')
    project.build()
    cache = Cache()
    for file in stored_files(cache.root):
        if file.kind == "piece":
            entry = cache.get(file.kind, file.key)
            cache.put(file.kind, file.key, {**entry, "json": entry["json"].replace("pushes", "poisoned")})
    assert set(statuses(ask(project.root, "verify")).values()) == {"identical"}
    project.append("include/Ops.td", 'def Demo_PopOp : Demo_Op<"pop">;\n')
    project.build()
    assert statuses(ask(project.root, "verify", status=1))["Ops.h.inc"] == "wrong"


def test_doctor_says_where_each_setting_came_from(built, ask, read, cache_dir):
    found = {finding["name"]: finding for finding in ask(built.root, "doctor")["findings"]}
    assert found["tblgen"]["value"].startswith(f"{built.spy.path} (LLVM ")
    assert found["tblgen"]["origin"] == "the `tblgen` setting"
    assert (found["cache directory"]["value"], found["cache directory"]["origin"]) == (
        str(cache_dir),
        "$ODSBUILD_CACHE_DIR",
    )
    assert found["cache size limit"]["origin"] == "the default"
    assert "3 of 3 outputs built" in read(built.root, "doctor")


def test_doctor_lists_every_fault_at_once(tmp_path):
    (tmp_path / "odsbuild.toml").write_text("targte = 1\n")
    settings = f"PATH={shlex.quote(str(tmp_path))} ODSBUILD_TBLGEN=none ODSBUILD_CACHE_MAX_SIZE=big"
    program = shlex.quote(str(Path(sys.executable).with_name("odsbuild")))
    text = run(["sh", "-c", f"{settings} {program} doctor"], tmp_path, status=1).text
    for fault in ("unknown key 'targte'", "cannot find the program 'none'", "cannot find Ninja", "not a size"):
        assert fault in text


# What is done to a sound project, and what both the build and doctor must then speak of.
FAULTS = {
    "reads": ("echo { > reads.json", "this is not JSON"),
    "include": ("rm include/Dialect.td", "Dialect.td'"),
    "output": ("mkdir -p build/gen/Ops.h.inc", "directory"),
    "tool": ("sed -i '/^tblgen/c tblgen = \"./tool\"' odsbuild.toml", "/gone/mlir-tblgen"),
    "tree": ("touch build", "build"),
    "manifest": ("mkdir build; echo rule mine > build/build.ninja", "did not write this file"),
    "unfinished": ("mkdir build; touch build/CMakeCache.txt", "CMake has not finished"),
    "depends": ("sed -i '1i depends = [\"made.td\"]' odsbuild.toml", "made.td"),
    "project": ("odsbuild configure; rm odsbuild.toml", "cannot read the project file"),
}


def errors_of(report):
    return [f"{each['value']} {each['advice']}" for each in report["findings"] if each["status"] == "error"]


@pytest.mark.parametrize("name", FAULTS)
def test_doctor_fails_where_a_build_does(empty_project, ask, name):
    fault, complaint = FAULTS[name]
    project = empty_project.with_demo(top='generator_reads = "reads.json"', outputs={"Ops.h.inc": ["gen-op-decls"]})
    project.write("reads.json", '{"tools": {}}')
    project.write("tool", '#!/bin/sh\nexec /gone/mlir-tblgen "$@"\n')
    (project.root / "tool").chmod(0o755)
    run(["sh", "-c", fault], project.root)
    before = stamps(project.root)
    (error,) = errors_of(ask(project.root, "doctor", status=1))
    assert stamps(project.root) == before
    built = project.build(status=None)
    assert built.returncode and complaint in built.text and complaint in error


def test_doctor_fails_a_cmake_tree_only_for_what_its_build_cannot_make(tmp_path, mlir, require, ask):
    generate = f"{mlir.tblgen} -gen-op-decls -I{tmp_path} -I{mlir.include_dirs[0]} {tmp_path}/Ops.td -o Ops.h.inc"
    rules = [
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)",
        f"add_custom_command(OUTPUT Dialect.td COMMAND cp {tmp_path}/Dialect.txt Dialect.td)",
        f"add_custom_command(OUTPUT Ops.h.inc COMMAND {generate} DEPENDS Dialect.td)",
        "add_custom_target(ops ALL DEPENDS Ops.h.inc)",
    ]
    files = {"CMakeLists.txt": "\n".join(rules), "Dialect.txt": DIALECT, "Ops.td": OPS, "reads.json": '{"tools": {}}'}
    for name, text in files.items():
        write(tmp_path / name, text)
    settings = [f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}", "-DODSBUILD_GENERATOR_READS=reads.json"]
    run([require("cmake"), "-GNinja", "-Bbuild", *settings], tmp_path)
    ask(tmp_path, "doctor")
    for name, text in (("reads.json", "{"), ("Ops.td", 'include "Absent.td"\n')):
        write(tmp_path / name, text)
        (error,) = errors_of(ask(tmp_path, "doctor", status=1))
        assert name in error and name in run(["ninja", "-Cbuild"], tmp_path, 1).text
        write(tmp_path / name, files[name])
    run(["ninja", "-Cbuild"], tmp_path)
    (tmp_path / "Ops.td").unlink()
    assert "Ops.td" in errors_of(ask(tmp_path, "doctor", status=1))[0]
    run(["ninja", "-Cbuild"], tmp_path, 1)


@pytest.mark.parametrize("fault", ["gone", "library", "generator"])
def test_doctor_fails_a_cmake_tree_whose_tool_does_not_work(tmp_path, mlir, require, ask, fault):
    tool, generator = tmp_path / "tools/mlir-tblgen", "-gen-nothing" if fault == "generator" else "-gen-op-decls"
    tool.parent.mkdir()
    program = Path(shutil.copy(mlir.tblgen, tool)).read_bytes()
    generate = f"{tool} {generator} -I{mlir.include_dirs[0]} {tmp_path}/Dialect.td -o Ops.h.inc"
    rules = f"add_custom_command(OUTPUT Ops.h.inc COMMAND {generate})\nadd_custom_target(ops ALL DEPENDS Ops.h.inc)"
    write(tmp_path / "CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n{rules}")
    write(tmp_path / "Dialect.td", DIALECT)
    run([require("cmake"), "-GNinja", "-Bbuild", f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}"], tmp_path)
    if fault == "gone":
        tool.unlink()
    elif fault == "library":
        write(tool, program.replace(b"libc.so.6", b"libz.so.0"))
    (error,) = errors_of(ask(tmp_path, "doctor", status=1))
    assert error.startswith(str(tool))
    run(["ninja", "-Cbuild"], tmp_path, 1)


def test_doctor_asks_only_for_the_tools_that_a_cmake_tree_has(tmp_path, mlir, require, ask, monkeypatch):
    def tools():
        return [each["value"].split()[0] for each in ask(tmp_path, "doctor")["findings"] if each["name"] == "tblgen"]

    own, words = tmp_path / "build/mlir-tblgen", f"-gen-op-decls -I{mlir.include_dirs[0]} {tmp_path}/Dialect.td"
    rules = [
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)",
        f"add_custom_command(OUTPUT mlir-tblgen COMMAND cp {mlir.tblgen} {own})",
        f"add_custom_command(OUTPUT own.inc COMMAND {own} {words} -o own.inc DEPENDS {own})",
        f"add_custom_command(OUTPUT stock.inc COMMAND {mlir.tblgen} {words} -o stock.inc)",
        "add_custom_target(ops ALL DEPENDS own.inc stock.inc)",
    ]
    write(tmp_path / "CMakeLists.txt", "\n".join(rules))
    write(tmp_path / "Dialect.td", DIALECT)
    run([require("cmake"), "-GNinja", "-Bbuild", f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}"], tmp_path)
    monkeypatch.setenv("ODSBUILD_TBLGEN", "none")
    assert tools() == [str(mlir.tblgen)]
    run(["ninja", "-Cbuild"], tmp_path)
    assert tools() == [str(own), str(mlir.tblgen)]
    run(["ninja", "-Cbuild", "-t", "clean"], tmp_path)
    assert tools() == [str(mlir.tblgen)]


@pytest.mark.parametrize("kind", ["Ninja", "Unix Makefiles"])
def test_doctor_tells_of_a_tree_that_is_only_configured(tmp_path, mlir, require, ask, kind):
    def finding(name, *settings, status=0):
        if settings:
            run(["cmake", *settings, "build"], toy.root)
        return {each["name"]: each for each in ask(toy.root, "doctor", status=status)["findings"]}.get(name)

    for program in ("cmake", "ninja", "make", "g++"):
        require(program)
    toy = Toy(tmp_path / "a project", mlir, kind)
    assert (finding("mode")["value"], finding("linker"), finding("the tree's odsbuild")["status"]) == (
        "default",
        None,
        "ok",
    )
    toy.append("CMakeLists.txt", "add_executable(app plain.cpp)\n")
    assert "-fuse-ld=lld" in finding("linker", "-DODSBUILD_PRECOMPILE=ON")["advice"]
    assert finding("mode")["value"] == "precompiled"
    assert finding("mode", "-DODSBUILD_CXX=OFF")["value"] == "generation only"
    if shutil.which("ld.lld"):
        linker = finding("linker", "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld")
        assert ("LLD" in linker["value"], linker["status"]) == (True, "ok")

    program = toy.tree / ".odsbuild/bin/odsbuild-cxx"
    write(program, program.read_text().replace(sys.executable, "/gone/python"))
    gone = finding("the tree's odsbuild", status=1)
    assert (gone["value"], "CMAKE_PROJECT_INCLUDE" in gone["advice"]) == ("/gone/python is gone", True)
    assert finding("the tree's odsbuild", "-DODSBUILD_CXX=ON")["status"] == "ok"
