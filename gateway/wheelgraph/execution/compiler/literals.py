"""The only generated code: a dictionary literal for each shape of selection.

Its source holds nothing but numbered parameters and the schema's own attribute names. Response
keys, which clients choose, are passed in as values.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from wheelgraph.execution.compiler.steps import Selection, Step

_CONSTANT = "{value}"
_COMPUTED = "{value}(parent, run)"
_LONGEST_LITERAL = 64

_SOURCE = """
def bind({parameters}):
    def one(parent, run):
        return {literal}
    def many(parents, run):
        return [{literal} for parent in parents]
    return one, many
"""


@lru_cache(maxsize=512)
def _binder(shape: tuple[str, ...]) -> Callable[..., Any]:
    parameters = ", ".join(f"key{i}, value{i}" for i in range(len(shape)))
    items = ", ".join(f"key{i}: {read.format(value=f'value{i}')}" for i, read in enumerate(shape))
    namespace: dict[str, Any] = {}
    exec(_SOURCE.format(parameters=parameters, literal=f"{{{items}}}"), namespace)
    binder: Callable[..., Any] = namespace["bind"]
    return binder


def _read(step: Step) -> str:
    if step.attribute is not None:
        return f"parent.{step.attribute}"
    return _COMPUTED if step.compute is not None else _CONSTANT


def build_selection(steps: Sequence[Step]) -> Selection:
    weight = 2 + sum(len(step.key) + len('"":0') for step in steps)
    if len(steps) > _LONGEST_LITERAL:
        # Compiling thousands of items would hold the interpreter for longer than it saves.
        parts = [
            build_selection(steps[start : start + _LONGEST_LITERAL]).one
            for start in range(0, len(steps), _LONGEST_LITERAL)
        ]

        def joined(parent: object, run: object) -> dict[str, Any]:
            return {key: value for part in parts for key, value in part(parent, run).items()}

        return Selection(steps, weight, joined, lambda all_, run: [joined(p, run) for p in all_])
    bound = [part for step in steps for part in (step.key, step.compute or step.constant)]
    return Selection(steps, weight, *_binder(tuple(map(_read, steps)))(*bound))
