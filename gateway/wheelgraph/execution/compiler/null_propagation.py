"""Replaces placeholders with their values, or with errors and the nulls that those cause."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphql import GraphQLError, SourceLocation

from wheelgraph.execution.compiler.steps import Selection, Step
from wheelgraph.execution.errors import for_clients
from wheelgraph.runtime.thread_bridge import pause
from wheelgraph_schema.model.errors import WheelgraphError

_FAILED: Any = object()


class Placeholder:
    """A stand-in for a value that failed, or that will come later than the fields beside it."""

    __slots__ = ("error", "value")

    def __init__(self) -> None:
        self.error: Exception | None = None
        self.value: Any = None


class FieldError(NamedTuple):
    """A failed field. A `GraphQLError` would search the query's text anew for each one's place."""

    error: WheelgraphError | GraphQLError
    step: Step
    path: list[str | int]

    @property
    def formatted(self) -> dict[str, Any]:
        error, step, path = self
        return {
            "message": error.message,
            "locations": step.locations,
            "path": path,
            "extensions": error.extensions,
        }

    @property
    def located(self) -> GraphQLError:
        """What `graphql.located_error` would give."""
        error = GraphQLError(self.error.message, path=self.path, original_error=self.error)
        error.nodes = list(self.step.nodes)
        error.locations = [SourceLocation(**each) for each in self.step.locations]
        return error


class _Walker:
    def __init__(self, selection_of: Mapping[int, Selection], path: Sequence[str | int]) -> None:
        self._selection_of = selection_of
        self._path = list(path)
        self.errors: list[FieldError] = []

    def fields(self, data: dict[str, Any], selection: Selection) -> Any:
        for step in selection.fallible_steps if type(data) is dict else ():
            value = data[step.key]
            if type(value) is Placeholder or (step.selections and value):
                self._path.append(step.key)
                value = self._value(value, step, step.is_list)
                self._path.pop()
                if value is _FAILED and step.is_required:
                    return _FAILED
                data[step.key] = None if value is _FAILED else value
        return data

    def _value(self, value: Any, step: Step, is_list: bool) -> Any:
        pause()
        while type(value) is Placeholder:
            if value.error is not None:
                self.errors.append(FieldError(for_clients(value.error), step, [*self._path]))
                return _FAILED
            value = value.value
        if not value or not step.selections:
            return value
        first = next(iter(step.selections.values()))
        if not is_list:
            if len(step.selections) == 1:
                return self.fields(value, first)
            selection = self._selection_of.get(id(value))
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


def propagate_nulls(
    data: dict[str, Any],
    root: Selection,
    selection_of: Mapping[int, Selection],
    path: Sequence[str | int],
) -> tuple[dict[str, Any] | None, list[FieldError]]:
    """The data without its placeholders, or None if a null reaches the root, and the errors."""
    walker = _Walker(selection_of, path)
    finished = walker.fields(data, root)
    return (None if finished is _FAILED else finished), walker.errors
