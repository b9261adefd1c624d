"""The rules of the source tree that the linters do not check."""

import ast
from collections import Counter
from pathlib import Path

import grimp

import odsbuild

PACKAGE = Path(odsbuild.__file__).parent
MODULES = {path: ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}
CLASSES = [(path, node) for path, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]


def test_no_two_classes_share_a_name():
    assert [name for name, count in Counter(node.name for _, node in CLASSES).items() if count > 1] == []


def test_every_module_and_class_says_what_it_is():
    silent = [str(path) for path, tree in MODULES.items() if not ast.get_docstring(tree)]
    silent += [f"{path}: {node.name}" for path, node in CLASSES if not ast.get_docstring(node)]
    assert silent == []


def test_only_the_evaluator_has_import_cycles():
    graph = grimp.build_graph("odsbuild", exclude_type_checking_imports=True, cache_dir=None)
    in_cycles = {
        module
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    }
    assert {module for module in in_cycles if not module.startswith("odsbuild.evaluator.")} == set()
