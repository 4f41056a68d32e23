"""A function for each kind of field. Each catches what its resolver raises, and leaves a hole."""

from typing import Any

from wheelgraph.execution.compiler.running import CHECK_EVERY, Run
from wheelgraph.execution.compiler.steps import Compute, Step


def leaf(step: Step, resolve: Compute) -> Compute:
    """Records hold scalars and enums as they go into JSON, so there is nothing to convert."""

    def compute(parent: Any, run: Run) -> Any:
        try:
            value = resolve(parent, run)
            if type(value) is str:
                run.size += len(value)
            elif value is None and step.is_required:
                raise TypeError(f"{step.key} must not be null")
            return value
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def leaves(step: Step, resolve: Compute) -> Compute:
    def compute(parent: Any, run: Run) -> Any:
        try:
            values = resolve(parent, run)
            if values:
                run.size += sum(map(len, values))  # All such lists hold text.
            return values
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def one_object(step: Step, resolve: Compute) -> Compute:
    selection = next(iter(step.selections.values()))
    build, weight = selection.one, selection.weight

    def compute(parent: Any, run: Run) -> Any:
        try:
            if run.size > CHECK_EVERY:
                run.check()
            if (value := resolve(parent, run)) is None:
                return None
            run.objects += 1
            run.size += weight
            return build(value, run)
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def one_of_several_types(step: Step, resolve: Compute) -> Compute:
    by_class = dict(step.selections)

    def compute(parent: Any, run: Run) -> Any:
        try:
            if run.size > CHECK_EVERY:
                run.check()
            if (value := resolve(parent, run)) is None:
                return None
            if (selection := by_class.get(type(value))) is None:
                base = next(base for base in type(value).__mro__ if base in by_class)
                selection = by_class[type(value)] = by_class[base]
            run.objects += 1
            run.size += selection.weight
            built = selection.one(value, run)
            run.selection_of[id(built)] = selection
            return built
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def objects(step: Step, resolve: Compute) -> Compute:
    selection = next(iter(step.selections.values()))
    build, weight = selection.many, selection.weight

    def compute(parent: Any, run: Run) -> Any:
        try:
            if run.size > CHECK_EVERY:
                run.check()
            if (values := resolve(parent, run)) is None:
                return None
            run.objects += len(values)
            run.size += len(values) * weight
            if run.size > CHECK_EVERY:
                run.check_limits()
            return build(values, run)
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def slots(step: Step, resolve: Compute) -> Compute:
    """A list whose items come as functions, each of which waits and fails on its own."""
    kind = one_object if len(step.selections) == 1 else one_of_several_types
    compute_item = kind(step, lambda slot, _run: slot())

    def compute(parent: Any, run: Run) -> Any:
        try:
            return [compute_item(slot, run) for slot in resolve(parent, run)]
        except Exception as error:
            return run.hole(error, step, compute, parent)

    return compute


def compute_for(step: Step, resolve: Compute) -> Compute:
    if not step.selections:
        return (leaves if step.is_list else leaf)(step, resolve)
    if step.is_list:
        return (objects if step.items_are_required else slots)(step, resolve)
    return (one_object if len(step.selections) == 1 else one_of_several_types)(step, resolve)
