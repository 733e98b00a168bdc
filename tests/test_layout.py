"""The shape of the source: imports run one way, and the tests mirror the packages."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("autograd", "nn")
    for path in (ROOT / package).rglob("*.py")
}


def imports(name):
    """The modules of ours that a module imports as it loads."""
    found = set()
    for statement in ast.parse(MODULES[name].read_text(encoding="utf-8")).body:
        if isinstance(statement, ast.Import):
            found |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            assert not statement.level, f"{name} has a relative import"
            parts = (f"{statement.module}.{alias.name}" for alias in statement.names)
            found |= {part if part in MODULES else statement.module for part in parts}
    return found & MODULES.keys()


def test_imports_form_no_circle():
    TopologicalSorter({name: imports(name) for name in MODULES}).prepare()  # its error lists the circle


def test_the_engine_does_not_import_nn():
    used = {other for name in MODULES if name.startswith("autograd") for other in imports(name)}
    assert not [name for name in used if name.startswith("nn")]


def test_the_core_stands_alone():
    used = {other for name in MODULES if name.startswith("autograd.core") for other in imports(name)}
    assert {name for name in used if not name.startswith("autograd.core")} == {"autograd.support.extending"}


def test_each_folder_of_tests_mirrors_a_package():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    assert not [folder for folder in folders if not (ROOT / folder).is_dir()]
