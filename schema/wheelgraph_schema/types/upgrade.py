"""The upgrade that fixes a project, or moves it to another machine or requirement."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Protocol

import strawberry

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import UpgradeReason, UpgradeVerdict
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.audit_policy import AuditPolicyInput, Policy, policy_of
from wheelgraph_schema.types.changes import ReleaseChanges
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.install import InstallPlan, ResolveOptions, SourceBuildsArgument
from wheelgraph_schema.types.project import (
    ExtrasArgument,
    FilesArgument,
    GroupsArgument,
    PathsArgument,
    request_of,
)
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.target import TargetArgument, target_of
from wheelgraph_schema.types.vulnerability import PackageVulnerability


@strawberry.type(description="A package that a plan moves, adds or removes.")
class UpgradeChange:
    name: str = field("Normalized.")
    before: str | None = field("Null for a package that is added.")
    after: str | None = field("Null for a package that is no longer needed.")
    reason: UpgradeReason = field("If several hold: REQUESTED, then TARGET, then VULNERABLE.")
    explanation: str = field("Such as: flask 1.1.4 needs Jinja2<3.0, and the fix is in 3.1.6.")
    fixes: Sequence[Vulnerability] = field(
        "The vulnerabilities that it had before, and does not have afterwards.",
        graphql_type=list[PackageVulnerability],
    )
    release: Release | None = field("The release that it moves to, as for its `changelogUrl`.")

    @resolver("Null for a package that is added or removed, or whose old release is gone.")
    async def details(self) -> ReleaseChanges | None:
        if self.release is None or self.before is None:
            return None
        return await self.release.changes_since(self.before)


@strawberry.type(description="A change to one of the project's own files.")
class RequirementEdit:
    path: str = field("The file to change.")
    line: int | None = field("From 1, where `before` starts; null for a line to add at the end.")
    before: str = field("The requirement as it is written; empty for a line to add.")
    after: str = field("What replaces it.")


@strawberry.type(description="A vulnerability that remains, or a package that does not install.")
class UpgradeBlocker:
    name: str = field("Normalized.")
    vulnerability: Vulnerability | None = field(
        "Null when the package does not install on the target at all, or not as requested.",
        graphql_type=PackageVulnerability | None,
    )
    explanation: str = field("Such as: no release fixes it; or, the fix needs Python 3.9.")


@strawberry.type(description="The changes that a project needs, and what they cannot do.")
class UpgradePlan:
    is_solved: bool = field(
        "Whether the project installs on the target afterwards, with the `requirements`. "
        "Vulnerabilities may still remain."
    )
    is_complete: bool = field(
        "False when something that the policy does not accept was skipped, or could not be "
        "checked. `installPlan.skipped` has it."
    )
    summary: str = field("The outcome for a person, on one line, with what was left out.")
    changes: Sequence[UpgradeChange] = field("In name order. None of them can be left out.")
    edits: Sequence[RequirementEdit] = field("What must change in the project's files for that.")
    blockers: Sequence[UpgradeBlocker] = field("All that still stands in the way, in name order.")
    install_plan: InstallPlan = field("What would be installed afterwards.")
    commands: Sequence[str] = field(
        "The commands of the project's own tool that carry it out, after the edits. "
        "[] when there are none to give."
    )

    @resolver("The one answer to whether it does all that was asked.")
    def verdict(self) -> UpgradeVerdict:
        if self.blockers:
            return UpgradeVerdict.BLOCKED
        return UpgradeVerdict.DONE if self.is_complete else UpgradeVerdict.INCOMPLETE


class UpgradeOptions(NamedTuple):
    """What must hold after an upgrade, besides the project's own requirements."""

    requirements: Sequence[str]
    keep: frozenset[Name]
    policy: Policy
    prefers_supported: bool


class Planner(Protocol):
    """The maker of upgrade plans."""

    async def plan(
        self,
        context: Context,
        request: ProjectRequest,
        options: ResolveOptions,
        wanted: UpgradeOptions,
    ) -> UpgradePlan: ...


PLANNER: Service[Planner] = Service("planner")


@strawberry.type
class UpgradeQueries:
    """The root field for upgrades."""

    @resolver(
        "The fewest changes that it can find after which the project resolves on the target and "
        "has no vulnerability that can be fixed. Unless `extras` or `groups` is given, all those "
        "of a lock file count."
    )
    async def plan_upgrade(
        self,
        info: Info,
        files: FilesArgument,
        target: TargetArgument,
        extras: ExtrasArgument = None,
        groups: GroupsArgument = None,
        requirements: Annotated[
            list[str] | None,
            about("More that must hold, such as django>=5. They win over the project's own."),
        ] = None,
        keep: Annotated[
            list[str] | None, about("The names of packages that must not move.")
        ] = None,
        policy: Annotated[
            AuditPolicyInput | None, about("What it accepts need not be fixed.")
        ] = None,
        published_before: Annotated[
            Timestamp | None, about("Move to nothing that was published later.")
        ] = None,
        allow_source_builds: SourceBuildsArgument = True,
        prefer_supported: Annotated[
            bool,
            about(
                "True also moves a release that has no wheel for the target, or seems older than "
                "its Python by its classifiers or its date. Use it to move to a new Python."
            ),
        ] = False,
        paths: PathsArgument = None,
    ) -> UpgradePlan | None:
        context = info.context
        request = request_of(context, files, extras, groups, paths)
        context.check_list_size(len(requirements or ()), "requirements")
        context.check_list_size(len(keep or ()), "keep")
        kept = frozenset(parse_name(each, "keep") for each in keep or ())
        wanted = UpgradeOptions(
            requirements or (), kept, policy_of(context, policy), prefer_supported
        )
        options = ResolveOptions(target_of(target), published_before, allow_source_builds)
        return await context.service(PLANNER).plan(context, request, options, wanted)
