"""Replaces holes with their values, or with errors and the nulls that those cause."""

from typing import Any

from wheelgraph.execution.compiler.running import Run
from wheelgraph.execution.compiler.steps import Hole, Selection, Step
from wheelgraph.execution.errors import Formatted, describe, locate

_FAILED: Any = object()


class _Finisher:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._path: list[str | int] = []
        self.errors: list[Formatted] = []

    def fields(self, data: dict[str, Any], selection: Selection) -> Any:
        for step in selection.fallible_steps if type(data) is dict else ():
            value = data[step.key]
            if type(value) is Hole or (step.selections and value):
                self._path.append(step.key)
                value = self._value(value, step, step.is_list)
                self._path.pop()
                if value is _FAILED and step.is_required:
                    return _FAILED
                data[step.key] = None if value is _FAILED else value
        return data

    def _value(self, value: Any, step: Step, is_list: bool) -> Any:
        while type(value) is Hole:
            if value.error is not None:
                self.errors.append(locate(describe(value.error), step.locations, self._path))
                return _FAILED
            value = value.value
        if not value or not step.selections:
            return value
        first = next(iter(step.selections.values()))
        if not is_list:
            if len(step.selections) == 1:
                return self.fields(value, first)
            selection = self._run.selection_of.get(id(value))
            return value if selection is None else self.fields(value, selection)
        if step.items_are_required and not first.fallible_steps:
            return value
        for index, item in enumerate(value):
            self._path.append(index)
            item = self._value(item, step, is_list=False)
            self._path.pop()
            if item is _FAILED and step.items_are_required:
                return _FAILED
            value[index] = None if item is _FAILED else item
        return value


def finish(data: dict[str, Any], root: Selection, run: Run) -> tuple[Any, list[Formatted]]:
    finisher = _Finisher(run)
    finished = finisher.fields(data, root)
    return (None if finished is _FAILED else finished), finisher.errors
