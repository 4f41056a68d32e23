"""Compiled operations: the same answers as graphql-core's executor, without its cost per field.

`planning` walks the operation once and gives each field a `Step`. `generating` joins the steps of
a selection into a function that builds a whole object. A field that fails or must wait leaves a
`Hole` in the data; `running` fills the holes, and `finishing` then turns the failed ones into
errors and nulls. Paths and null propagation thus cost nothing until they are needed.
"""

from wheelgraph.execution.compiler.arguments import NotCompilableError, bind_arguments
from wheelgraph.execution.compiler.finishing import finish
from wheelgraph.execution.compiler.planning import Plan, compile_plan
from wheelgraph.execution.compiler.running import Run

__all__ = ["NotCompilableError", "Plan", "Run", "bind_arguments", "compile_plan", "finish"]
