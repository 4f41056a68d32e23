"""Compiles operations to Python functions, which give the same answers as `schema.execute`.

`planner` walks an operation once, and gives a `Step` to each field that `support` allows.
`codegen` joins the steps of a selection into a function that builds a whole object. A field that
fails or must wait leaves a `Placeholder` in the data. `run` fills those in, and `null_propagation`
turns the failed ones into errors and nulls. So paths and tasks cost nothing until they are needed.
"""

from wheelgraph.execution.compiler.arguments import bind_arguments
from wheelgraph.execution.compiler.planner import Plan, compile_plan, field_id
from wheelgraph.execution.compiler.run import Run

__all__ = ["Plan", "Run", "bind_arguments", "compile_plan", "field_id"]
