"""What it takes to install a set of requirements."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Protocol

import strawberry
from strawberry import Private

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.model.enums import InstallVerdict
from wheelgraph_schema.model.plain_text import is_apt_name
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types import plan_files
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.scalars import ByteCount
from wheelgraph_schema.types.skipped import SkippedRequirement
from wheelgraph_schema.types.target import TargetArgument, target_of

SourceBuildsArgument = Annotated[bool, about("False: choose among wheels only.")]


class ResolveOptions(NamedTuple):
    """Which files a resolution may choose from."""

    target: Target
    published_before: Timestamp | None
    allows_source_builds: bool


@strawberry.type(description="One package of a plan.")
class InstallPlanEntry:
    release: Release = field("The version chosen.")
    file: File = field("The file that an installer would take.")
    alternatives: Private[Sequence[File]]
    """Every file of the release that an installer could take there, `file` among them."""
    extras: list[str] = field("Those asked of it, normalized and sorted.")
    required_by_names: list[str] = field("The entries that need it; [] when only the request does.")
    needs_build: bool = field("No wheel fits, so the target would have to build it.")
    dependencies_known: bool = field(
        "False when no source gives them, or one could not be followed. The plan's notes say which."
    )


@strawberry.type(description="A requirement that has a part in a conflict.")
class RequirementConflict:
    requirement: str = field("As it was published or asked for.")
    required_by: Release | None = field("Null for one of the requirements asked for.")


@strawberry.type(description="One requirement in a plan's graph.")
class InstallPlanLink:
    from_name: str | None = field("The entry that declares it; null if it was asked for.")
    to_name: str = field("The entry that meets it.")
    requirement: str = field("As it was published or asked for.")


@strawberry.type(description="The entries of a plan that have one licence.")
class InstallPlanLicense:
    name: str | None = field(
        "The SPDX expression, else the licence's name; null where no source gives either."
    )
    package_names: list[str] = field("Sorted.")


@strawberry.type(description="What an installer would pick, or why it could not.")
class InstallPlan:
    target: Private[Target]
    is_solved: bool = field("Whether versions were found that meet every requirement.")
    is_complete: bool = field(
        "False when an installer may take more, or other files: the notes say why. "
        "Also false when unsolved.",
        default=False,
    )
    entries: Sequence[InstallPlanEntry] = field("In name order; [] when unsolved.", default=())
    links: Sequence[InstallPlanLink] = field(
        "The whole graph as a flat list, with what was asked for first; [] when unsolved.",
        default=(),
    )
    conflicts: Sequence[RequirementConflict] = field(
        "When unsolved: the requirements that cannot hold together.", default=()
    )
    explanation: str | None = field("When unsolved: why, in a sentence or two.", default=None)
    notes: Sequence[str] = field(
        "For a person to read: yanked picks, unknown extras, and what could not be known.",
        default=(),
    )
    skipped: Sequence[SkippedRequirement] = field(
        "What the project's files have that the plan leaves out, as in an audit.", default=()
    )

    @resolver("The one answer to whether it installs.")
    def verdict(self) -> InstallVerdict:
        if not self.is_solved:
            return InstallVerdict.UNSOLVED
        if any(entry.needs_build for entry in self.entries):
            return InstallVerdict.NEEDS_BUILD
        return InstallVerdict.INSTALLS if self.is_complete else InstallVerdict.INCOMPLETE

    @resolver("The machine that it is for, such as Python 3.12.0 on win_amd64.")
    def target_label(self) -> str:
        return self.target.label

    @resolver("Of all the files. Null when unsolved, or when the size of one is unknown.")
    def download_size(self) -> ByteCount | None:
        sizes = [entry.file.size for entry in self.entries if entry.file.size is not None]
        return ByteCount(sum(sizes)) if self.is_solved and len(sizes) == len(self.entries) else None

    @resolver("The entries by licence, the commonest first. Null when unsolved.")
    async def licenses(self, info: Info) -> list[InstallPlanLicense] | None:
        if not self.is_solved:
            return None
        releases = [entry.release for entry in self.entries]
        names = await info.context.gather(release.license_name() for release in releases)
        groups: defaultdict[str | None, list[str]] = defaultdict(list)
        for name, release in zip(names, releases, strict=True):
            groups[name].append(release.package_name)
        ordered = sorted(groups, key=lambda name: (-len(groups[name]), name is None, name))
        return [InstallPlanLicense(name=name, package_names=groups[name]) for name in ordered]

    @resolver(
        "For one `apt install`: sorted, each once. Only piwheels' files declare any. "
        "What is not a valid Debian name is left out, and told in the notes."
    )
    def known_apt_dependencies(self) -> list[str]:
        listed = {name for e in self.entries for name in e.file.apt_dependencies or ()}
        return sorted(filter(is_apt_name, listed))

    @resolver(
        "Pinned with hashes, ready for `pip install --require-hashes -r`. Null when unsolved."
    )
    async def requirements_txt(self, info: Info) -> str | None:
        await info.context.checkpoint()
        return await plan_files.requirements_txt(self) if self.is_solved else None

    @resolver("A PEP 751 lock file. Null when unsolved, and an error if a file has no hash.")
    async def pylock_toml(self, info: Info) -> str | None:
        await info.context.checkpoint()
        return await plan_files.pylock_toml(self) if self.is_solved else None


class Resolver(Protocol):
    """The maker of plans."""

    async def resolve(
        self, context: Context, requirements: Sequence[str], options: ResolveOptions
    ) -> InstallPlan: ...

    async def resolve_project(
        self,
        context: Context,
        request: ProjectRequest,
        options: ResolveOptions,
        *,
        allows_skipped: bool,
    ) -> InstallPlan:
        """Without `allows_skipped`, a part that an installer would install must not be left out."""


RESOLVER: Service[Resolver] = Service("resolver")


@strawberry.type
class InstallQueries:
    """The root field for resolutions."""

    @resolver("What an installer would pick for these PEP 508 requirements on this target.")
    async def resolve_requirements(
        self,
        info: Info,
        requirements: Annotated[list[str], about("Such as flask[async]>=3. No paths or URLs.")],
        target: TargetArgument,
        published_before: Annotated[
            Timestamp | None, about("Ignore what was published later.")
        ] = None,
        allow_source_builds: SourceBuildsArgument = True,
    ) -> InstallPlan | None:
        info.context.check_list_size(len(requirements), "requirements")
        options = ResolveOptions(target_of(target), published_before, allow_source_builds)
        return await info.context.service(RESOLVER).resolve(info.context, requirements, options)
