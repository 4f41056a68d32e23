"""The parts of a project that an audit or a plan leaves out."""

import strawberry

from wheelgraph_schema.types.declare import field


@strawberry.type(description="A part of a project that was not checked, or not planned.")
class SkippedRequirement:
    path: str | None = field(
        "The file that has it; null for a gap in the resolution, and in `auditRequirements`."
    )
    line: int | None = field(
        "From 1; null unless it is a line of a requirements file or a package of a lock file."
    )
    name: str | None = field("The package that it is about, normalized, if there is one.")
    text: str = field("As written, with any password or query in an address hidden.")
    reason: str = field("Why, for a person to read.")
    may_install: bool = field(
        "Whether it can bring in packages or releases, which then went unchecked. "
        "False for such as --trusted-host."
    )
    is_accepted: bool = field("Whether an audit's `ignorePackages` names it.", default=False)
