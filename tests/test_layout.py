"""Data goes one way, so lower parts never import higher ones."""

import ast
import re
from pathlib import Path

import mixlet

PYTHON_LAYERS = [
    "_cpu _isa _core config _checks _plain _threads _progress tuning",
    "families solvers",
    "files",
    "export",
    "data",
    "mixture",
    "losses wrappers",
    "network metrics",
    "training init reference",
    "encoding",
    "heads",
    "model",
    "ensemble",
    "plot",
    "explain",
    "estimators",
]
CPP_LAYERS = ["runtime", "losses solvers mixture", "network", "bindings"]


def heights(layers):
    return {name: height for height, names in enumerate(layers) for name in names.split()}


def imported(node):
    """Yield the parts of mixlet that are imported anywhere but for type checking."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("mixlet"):
        yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_python_imports_point_downwards():
    height, root = heights(PYTHON_LAYERS), Path(mixlet.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        part = Path(path.relative_to(root).parts[0]).stem
        for other in set(imported(ast.parse(path.read_text("utf-8")))) - {part}:
            assert height[other] < height[part] or height[other] == 0, f"{path} imports {other}"


def test_no_module_uses_anothers_private_names():
    for path in Path(mixlet.__file__).parent.rglob("*.py"):
        text = path.read_text("utf-8")
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("mixlet."):
                assert not [a.name for a in node.names if re.match("_[a-z]", a.name)], path
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
                is_own = ast.unparse(node.value) in ("self", "cls") or node.attr in (
                    "_replace",
                    "_fields",
                )
                defined = rf"(def |self\.|^    ){node.attr}\b"
                assert is_own or re.search(defined, text, re.MULTILINE), f"{path}: {node.attr}"


def test_cpp_includes_point_downwards():
    height, root = heights(CPP_LAYERS), Path(__file__).parents[1] / "cpp"
    for part in height:
        for path in (root / part).rglob("*.?pp"):
            text = path.read_text("utf-8")
            for other in set(re.findall(r'#include "(\w+)/', text)) - {part}:
                assert height[other] < height[part], f"{path} includes {other}"
            assert "<pybind11" not in text or part == "bindings"
