"""The package's layers, and the documentation of its public names."""

import ast
import inspect
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import pytest

import coursekit as ck

ROOT = Path(__file__).parents[1] / "coursekit"
LAYERS = [
    *("io", "datasets", "metrics", "regression", "model_selection", "estimators", "auditing"),
    *("plots", "course", "grading", "publishing", "cli"),
]


def get_layer(module_name):
    name = [*module_name.split("."), ""][1]
    return LAYERS.index(name) if name in LAYERS else -1


def test_packages_import_only_from_earlier_layers():
    violations = []
    for path in ROOT.glob("*/**/*.py"):
        package = ".".join(path.relative_to(ROOT.parent).parent.parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                target = resolve_name("." * node.level + (node.module or ""), package)
                if get_layer(target) > get_layer(package):
                    violations.append(f"{path.name} imports {target}")
    assert violations == []


def is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def list_public_callables():
    for module in (ck, ck.plots, ck.datasets):
        for name in dir(module):
            if name.startswith("_") or not callable(value := getattr(module, name)):
                continue
            yield pytest.param(value, id=f"{module.__name__}.{name}")
            for member_name, member in inspect.getmembers(value, is_method):
                is_ours = str(getattr(member, "__module__", "")).startswith("coursekit")
                if is_ours and not member_name.startswith("_"):
                    yield pytest.param(member, id=f"{name}.{member_name}")


@pytest.mark.parametrize("value", list(list_public_callables()))
def test_public_callable_documents_its_parameters_and_has_an_example(value):
    docstring = inspect.getdoc(value)
    assert ">>> " in docstring
    if inspect.isroutine(value):
        for name, parameter in inspect.signature(value).parameters.items():
            if name != "self":
                assert name in docstring.partition("Parameters")[2].partition("Examples")[0]
                assert parameter.annotation is not Any or parameter.kind is parameter.VAR_KEYWORD
