"""What it takes to install a set of requirements."""

from typing import Annotated

import strawberry

from wheelgraph_schema.answers import Conflict, Pick, PlanView, Terms
from wheelgraph_schema.declare import Info, about, field, object_type, resolver
from wheelgraph_schema.file import File
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.release import Release
from wheelgraph_schema.scalars import ByteCount
from wheelgraph_schema.target import InstallTargetInput, target_of


@object_type(Pick, description="One package of a plan.")
class InstallPlanEntry:
    release: Release = field("The version chosen.")
    file: File = field("The file that an installer would take.")
    extras: list[str] = field("Those asked of it, normalized and sorted.")
    required_by_names: list[str] = field("The entries that need it; [] when only the request does.")
    needs_build: bool = field("No wheel fits, so the target would have to build it.")
    dependencies_known: bool = field(
        "False when no source gives them, or one could not be followed. The plan's notes say which."
    )


@object_type(Conflict, description="A requirement that has a part in a conflict.")
class RequirementConflict:
    requirement: str = field("As it was published or asked for.")
    required_by: Release | None = field("Null for one of the requirements asked for.")


@object_type(PlanView, description="What an installer would pick, or why it could not.")
class InstallPlan:
    is_solved: bool = field("Whether versions were found that meet every requirement.")
    is_complete: bool = field(
        "False when some entry's own dependencies are unknown, so more may be needed, "
        "and when unsolved."
    )
    entries: list[InstallPlanEntry] = field("In name order; [] when unsolved.")
    conflicts: list[RequirementConflict] = field(
        "When unsolved: the requirements that cannot hold together."
    )
    explanation: str | None = field("When unsolved: why, in a sentence or two.")
    notes: list[str] = field(
        "For a person to read: yanked picks, unknown extras, and what could not be known."
    )
    download_size: ByteCount | None = field(
        "Of all the files. Null when unsolved, or when the size of one is unknown."
    )
    known_apt_dependencies: list[str] = field(
        "For one `apt install`: sorted, each once. Only piwheels' files declare any."
    )
    requirements_txt: str | None = field(
        "Pinned with hashes, ready for `pip install --require-hashes -r`. Null when unsolved."
    )
    pylock_toml: str | None = field("A PEP 751 lock file. Null when unsolved.")


@strawberry.type
class InstallQueries:
    @resolver(
        "What an installer would pick for these PEP 508 requirements on this target.",
        InstallPlan | None,
    )
    @staticmethod
    def resolve_requirements(
        info: Info,
        requirements: Annotated[list[str], about("Such as flask[async]>=3. No paths or URLs.")],
        target: Annotated[InstallTargetInput, about("The machine to install on.")],
        published_before: Annotated[
            Timestamp | None, about("Ignore what was published later.")
        ] = None,
        allow_source_builds: Annotated[bool, about("False: choose among wheels only.")] = True,
    ) -> PlanView:
        info.context.check_list_size(len(requirements), "requirements")
        terms = Terms(target_of(target), published_before or None, allow_source_builds)
        return info.context.resolve(requirements, terms)
