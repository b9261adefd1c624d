"""The rules of the source tree that the linters do not check."""

import ast
import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import grimp

import odsbuild
from odsbuild.reports.health.cache import KINDS

PACKAGE = Path(odsbuild.__file__).parent
MODULES = {path: ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}
CLASSES = [(path, node) for path, tree in MODULES.items() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]


def test_no_two_classes_share_a_name():
    assert [name for name, count in Counter(node.name for _, node in CLASSES).items() if count > 1] == []


def test_every_module_and_class_says_what_it_is():
    silent = [str(path) for path, tree in MODULES.items() if not ast.get_docstring(tree)]
    silent += [f"{path}: {node.name}" for path, node in CLASSES if not ast.get_docstring(node)]
    assert silent == []


def test_the_commands_and_the_manual_know_every_kind_of_cache_entry():
    stored = set()
    for path, tree in MODULES.items():
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and len(node.args) == 3)
        for kind in (call.args[0] for call in calls if getattr(call.func, "attr", "") == "put"):
            module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            stored.add(kind.value if isinstance(kind, ast.Constant) else getattr(module, ast.unparse(kind), None))
    described = re.findall(r"^\| `(\w+)` \|", (PACKAGE.parent / "docs/cache.md").read_text(), re.MULTILINE)
    assert {"twin", "probe"} <= stored - {None} <= KINDS.keys() & described


def test_only_the_evaluator_has_import_cycles():
    graph = grimp.build_graph("odsbuild", exclude_type_checking_imports=True, cache_dir=None)
    in_cycles = {
        module
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    }
    assert {module for module in in_cycles if not module.startswith("odsbuild.evaluator.")} == set()
