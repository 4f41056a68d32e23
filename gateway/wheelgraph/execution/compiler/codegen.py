"""Joins the steps of a selection into one function.

The source is put together from the templates below and the schema's own attribute names, and from
nothing else. All that a client wrote, such as aliases and arguments, is bound to it as values, so
selections of one shape share their code.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from textwrap import indent
from types import CoroutineType
from typing import Any, NamedTuple

from msgspec import defstruct

from wheelgraph.execution.compiler.steps import Build, Selection, Step, Suspended
from wheelgraph.runtime.thread_bridge import pause

CHECK_EVERY = 4096
"""Bytes of output between looks at the limits and the clock."""

# Compiling thousands of steps as one would hold the interpreter for longer than it saves.
_STEPS_PER_FUNCTION = 32
_LARGEST_RECORD = 1024  # Record types are cached with their keys, which clients choose.

# A function in an attribute is read first, as Python is slow to call one as if it were a method.
_READ = "value# = READ\n"
_START = """\
start = run.start
value# = start(READ)
if type(value#) is not tuple:
    raise Suspended(value#)
value#, = value#
"""
# Records hold scalars and enums as they go into JSON, so a leaf needs counting and no more.
_TEXT = """\
if value#:
    run.size += len(value#)"""
_TEXTS = """\
if value#:
    run.size += sum(map(len, value#))"""
_IF_PRESENT = "if value# is not None:\n"
_CHECK = """\
    if run.size > CHECK_EVERY:
        run.check(value#)
"""
_OBJECT = """\
    run.objects += 1
    run.size += min_size#
    value# = build#(value#, run)"""
_OBJECT_OF_SEVERAL_TYPES = """\
    selection = selections#[type(value#)]
    run.objects += 1
    run.size += selection.min_size
    build = selection.one
    value# = build(value#, run)
    if run.has_placeholders:
        run.selection_of[id(value#)] = selection"""
_OBJECTS = """\
    count = len(value#)
    run.objects += count
    run.size += (size := count * min_size#)
    if size > CHECK_EVERY:
        value# = run.build_objects(value#, step#)
    else:
        value# = build#(value#, run)"""
_BUILD = "value# = build#(value#, run)"
_RECORD = """item = value#
    value# = build#(ATTRIBUTES)"""
_RECORDS = """records = []
        for item in value#:
            records.append(build#(ATTRIBUTES))
        value# = records"""
# As in graphql-core, an item that may be null can also be a coroutine or an error.
_OPTIONAL_ITEMS = """\
    items, rest = [], iter(value#)
    for value# in rest:
        try:
            if type(value#) not in classes#:
                if isinstance(value#, Exception):
                    raise value#
                if isinstance(value#, CoroutineType):
START
ITEM
        except Exception as error:
            value# = run.placeholder(error, item#)
            if run.must_pause():
                items.append(value#)
                run.postpone_items(items, rest, step#)
                break
        items.append(value#)
    run.size += len(items)
    value# = items"""
_NOT_NULL = """
if value# is None:
    raise TypeError(f"{key#} must not be null")"""
_GUARDED = """\
try:
BODY
except Exception as error:
    value# = run.placeholder(error, step#)
"""
_MODULE = """\
def bind(record, {parameters}):
    def one(parent, run):
{statements}
        return {literal}
    def many(parents, run):
        built = []
        for parent in parents:
{statements_in_loop}
            built.append({literal})
        return built
    return one, many
"""


class _Shape(NamedTuple):
    statements: str
    value: str
    parameters: tuple[str, ...]


def _nested(text: str, levels: int) -> str:
    return indent(text, "    " * levels)


def _body(step: Step) -> tuple[str, dict[str, Any]]:
    """The code that turns a field's value into JSON, and what the names in it stand for."""
    if not step.selections:
        return ("" if not step.is_text else _TEXTS if step.is_list else _TEXT), {}
    if step.is_list and not step.items_are_required:
        item = replace(step, is_list=False, is_required=False)
        body, bound = _body(item)
        loop = _OPTIONAL_ITEMS.replace("START", _nested(_START.replace("READ", "value#"), 5))
        return _IF_PRESENT + _CHECK + loop.replace("ITEM", _nested(body, 3)), {
            **bound,
            "item#": item,
            "classes#": step.selections,
        }
    if len(step.selections) > 1:
        return _IF_PRESENT + _CHECK + _OBJECT_OF_SEVERAL_TYPES, {"selections#": step.selections}
    [below] = step.selections.values()
    template, build = (_OBJECTS, below.many) if step.is_list else (_OBJECT, below.one)
    if below.record and not any(inner.bound for inner in below.steps):
        # Objects of plain attributes are made in place, which saves a call for each.
        reads = ", ".join(inner.read.replace("parent.", "item.") for inner in below.steps)
        in_place = (_RECORDS if step.is_list else _RECORD).replace("ATTRIBUTES", reads)
        template, build = template.replace(_BUILD, in_place), below.record
    # A single object of plain attributes takes too little time to need a look at the clock.
    opening = _IF_PRESENT if build is below.record and not step.is_list else _IF_PRESENT + _CHECK
    return opening + template, {"build#": build, "min_size#": below.min_size}


def _shape_of(step: Step) -> tuple[_Shape, list[Any]]:
    bound = {"key#": step.key, **step.bound}
    if step.is_plain:
        return _Shape("", step.read, tuple(bound)), [*bound.values()]
    body, more = _body(step)
    read = (_START if step.is_async else _READ).replace("READ", step.read)
    body = read + body + (_NOT_NULL if step.is_required else "")
    bound |= {**more, "step#": step}
    guarded = _GUARDED.replace("BODY", _nested(body, 1))
    return _Shape(guarded, "value#", tuple(bound)), [*bound.values()]


@lru_cache(maxsize=512)
def _binder(shapes: tuple[_Shape, ...], is_record: bool) -> Callable[..., Any]:
    def numbered(part: Callable[[_Shape], str], separator: str) -> str:
        return separator.join(part(each).replace("#", str(i)) for i, each in enumerate(shapes))

    statements = numbered(lambda shape: shape.statements, "")
    literal = "{" + numbered(lambda shape: f"key#: {shape.value}", ", ") + "}"
    if is_record:
        # Until the first placeholder is made, no object holds one, so none will need changing.
        record = "record(" + numbered(lambda shape: shape.value, ", ") + ")"
        literal = f"{literal} if run.has_placeholders else {record}" if statements else record
    source = _MODULE.format(
        parameters=numbered(lambda shape: ", ".join(shape.parameters), ", "),
        statements=_nested(statements, 2),
        literal=literal,
        statements_in_loop=_nested(statements, 3),
    )
    namespace: dict[str, Any] = {
        "CHECK_EVERY": CHECK_EVERY,
        "Suspended": Suspended,
        "CoroutineType": CoroutineType,
    }
    exec(compile(source, "<compiled selection>", "exec"), namespace)
    binder: Callable[..., Any] = namespace["bind"]
    return binder


@lru_cache(maxsize=512)
def _record_type(keys: tuple[str, ...]) -> type:
    """A struct type for finished objects. It is quicker to make and encode than a dictionary."""
    names = {f"field{number}": key for number, key in enumerate(keys)}
    return defstruct("Record", list(names), rename=names, gc=False)


def build_selection(steps: Sequence[Step], *, as_dict: bool = False) -> Selection:
    """Generates the functions for these steps. `as_dict` forbids building structs."""
    pause()
    fallible = [step for step in steps if not step.is_plain]
    min_size = 2 + sum(len(step.key) + len('"":0') for step in steps)
    if len(steps) <= _STEPS_PER_FUNCTION:
        shaped = list(map(_shape_of, steps))
        is_record = not as_dict and min_size < _LARGEST_RECORD
        bind = _binder(tuple(shape for shape, _ in shaped), is_record)
        record = _record_type(tuple(step.key for step in steps)) if is_record else None
        one, many = bind(record, *(value for _, bound in shaped for value in bound))
        return Selection(steps, fallible, min_size, one, many, None if fallible else record)
    starts = range(0, len(steps), _STEPS_PER_FUNCTION)
    parts = [
        build_selection(steps[start : start + _STEPS_PER_FUNCTION], as_dict=True).one
        for start in starts
    ]

    def joined(parent: object, run: Any) -> dict[str, Any]:
        data: dict[str, Any] = {}

        def add(part: Build) -> None:
            data.update(run.build(part, parent))

        for part in (rest := iter(parts)):
            data |= part(parent, run)
            if part is not parts[-1] and run.must_pause():
                run.postpone(rest, add)
                break
        return data

    return Selection(
        steps, fallible, min_size, joined, lambda all_, run: [joined(p, run) for p in all_]
    )


def complete(step: Step) -> Selection:
    """A selection of just this step, which takes the step's value in place of its parent."""
    step.complete = step.complete or build_selection(
        [replace(step, read="parent", bound={}, is_async=False)], as_dict=True
    )
    return step.complete
