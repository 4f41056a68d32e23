"""setup.py and setup.cfg, as the arguments that they give setuptools. Nothing is run.

An argument is None if only running the file would tell it, and `{"file": [...]}` if it is the
lines of other files.
"""

import ast
import re
import warnings
from collections import defaultdict
from typing import Any

from wheelgraph.projects.parsing import Content, parse_ini

_ARGUMENTS = ("name", "python_requires", "install_requires", "extras_require")
_SETUP_MODULES = ("setuptools", "distutils.core", "skbuild")
_UNKNOWN = dict.fromkeys(_ARGUMENTS)
_UNNAMED_EXTRA = re.compile(r"""["']:[ (]*+(?:python|sys|os|platform|implementation)[_.]""")
_READS_ONLY = (ast.keyword, ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.Starred)


def parse_setup_cfg(text: str) -> Content:
    sections = parse_ini(text)
    given = {**sections.get("metadata", {}), **sections.get("options", {})}
    found: Content = {key.replace("-", "_").lower(): value for key, value in given.items()}
    found = {key: found[key] for key in _ARGUMENTS if key in found}
    if "install_requires" in found:
        found["install_requires"] = _listed(found["install_requires"])
    if extras := sections.get("options.extras_require"):
        found["extras_require"] = {name: _listed(value) for name, value in extras.items()}
    return found


def _listed(value: str) -> Any:
    if value.startswith("file:"):
        return {"file": [name.strip() for name in value.removeprefix("file:").split(",")]}
    return value if "\n" in value else value.split(";")


def parse_setup_py(text: str) -> Content:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _UNKNOWN  # It may be for another version of Python.
    if not module.body:
        return {}
    names = _names_of_setup(module)
    calls = [n for n in ast.walk(module) if isinstance(n, ast.Call) and _dotted(n.func) in names]
    # pbr takes the dependencies from files of its own.
    if len(calls) != 1 or calls[0].args or any(k.arg in (None, "pbr") for k in calls[0].keywords):
        return _UNKNOWN
    constants = _Constants(module, most_characters=10 * len(text))
    found = {k.arg: constants.value_of(k.value) for k in calls[0].keywords if k.arg in _ARGUMENTS}
    # An extra with a marker and no name is installed without being chosen.
    if found.get("extras_require", {}) is None and _UNNAMED_EXTRA.search(text):
        found["extras_require"] = {"": None}
    return found


def _names_of_setup(module: ast.Module) -> set[str]:
    """The names under which the file has imported `setup`. Another's might add dependencies."""
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom) and node.module in _SETUP_MODULES:
            names |= {each.asname or "setup" for each in node.names if each.name in ("setup", "*")}
        elif isinstance(node, ast.Import):
            modules = (each for each in node.names if each.name in _SETUP_MODULES)
            names |= {f"{each.asname or each.name}.setup" for each in modules}
    return names


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([getattr(node, "id", ""), *reversed(parts)])


class _Constants:
    """A module's names that are assigned once, at its top level, and that nothing can change."""

    def __init__(self, module: ast.Module, most_characters: int) -> None:
        other_uses: defaultdict[str, int] = defaultdict(int)
        for parent in ast.walk(module):
            is_safe = isinstance(parent, _READS_ONLY)
            if isinstance(parent, ast.keyword):
                is_safe = parent.arg in _ARGUMENTS
            for node in ast.iter_child_nodes(parent):
                if isinstance(node, ast.Name):
                    other_uses[node.id] += not (is_safe and isinstance(node.ctx, ast.Load))
                elif isinstance(node, ast.arg | ast.alias):
                    other_uses[node.arg if isinstance(node, ast.arg) else node.name] += 1
        self._values: dict[str, ast.expr] = {}
        for statement in module.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.expr() as value) | ast.AnnAssign(
                    ast.Name(name), value=ast.expr() as value
                ) if other_uses[name] == 1:
                    self._values[name] = value
        self._room = most_characters

    def value_of(self, node: ast.expr) -> Any:
        try:
            return self._evaluate(node)
        except (TypeError, RecursionError):
            return None

    def _evaluate(self, node: ast.expr | None) -> Any:
        # Names that refer to one another can double a list at each step.
        self._room -= 1
        match node if self._room > 0 else None:
            case ast.Constant(str(text)):
                self._room -= len(text)
                return text
            case ast.Name(name) if name in self._values:
                return self._evaluate(self._values[name])
            case ast.List(items) | ast.Tuple(items):
                return [value for each in items for value in self._spread(each)]
            case ast.BinOp(left, ast.Add(), right):
                return self._evaluate(left) + self._evaluate(right)
            case ast.Dict(keys, values):
                return {
                    self._evaluate(k): self.value_of(v) for k, v in zip(keys, values, strict=True)
                }
        raise TypeError

    def _spread(self, node: ast.expr) -> list[Any]:
        if isinstance(node, ast.Starred):
            return [*self._evaluate(node.value)]
        return [self._evaluate(node)]
