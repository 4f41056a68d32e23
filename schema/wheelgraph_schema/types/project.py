"""Resolutions and audits of a project's files."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import strawberry

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.model.errors import BadInputError, LimitExceededError, quoted
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.model.projects import ProjectFile, ProjectRequest
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.audit import AUDITOR, AuditOptions, RequirementsAudit
from wheelgraph_schema.types.audit_policy import AuditPolicyInput, policy_of
from wheelgraph_schema.types.declare import Info, about, field, resolver
from wheelgraph_schema.types.install import (
    RESOLVER,
    InstallPlan,
    ResolveOptions,
    SourceBuildsArgument,
)
from wheelgraph_schema.types.target import InstallTargetInput, TargetArgument, target_of

MAX_PATH_LENGTH = 4096
MAX_AVAILABLE_PATHS = 100_000


class InputReader(Protocol):
    """The service behind `projectFiles` and `parseRequirements`."""

    async def select_files(
        self, request: ProjectRequest, available: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        """The paths that are needed, and those that are missing."""

    async def parse_requirements(self, text: str) -> list[str]:
        """The requirements in a text, up to one more than the limit on lists."""


READER: Service[InputReader] = Service("reader")


@strawberry.type(description="The files that a project still lacks.")
class ProjectFileSelection:
    needed_paths: list[str] = field("Those of `available` to add to `files`, as spelled there.")
    missing_paths: list[str] = field(
        "The normalized paths of `-r` and `-c` includes that are neither given nor available."
    )


@strawberry.input(
    description="A file of a project, such as a requirements file, pyproject.toml or lock file."
)
class ProjectFileInput:
    path: str = strawberry.field(
        description="Such as requirements/base.txt. It is never opened: an include is looked for "
        "among the given files, relative to the one that has it."
    )
    text: str = strawberry.field(description="The whole file.")


FilesArgument = Annotated[
    list[ProjectFileInput],
    about("Without `paths`, those that no other file refers to make up the project."),
]
PathsArgument = Annotated[
    list[str] | None,
    about(
        "The files and folders that are meant, as the commands take them: an audit checks each "
        "by itself. Other files are then read only where an installer would read them."
    ),
]
ExtrasArgument = Annotated[list[str] | None, about("Those of the project's extras to install.")]
GroupsArgument = Annotated[
    list[str] | None, about("The dependency groups to install, in place of the default ones.")
]


def request_of(
    context: Context,
    files: list[ProjectFileInput],
    extras: list[str] | None,
    groups: list[str] | None,
    paths: list[str] | None,
    *,
    may_be_empty: bool = False,
) -> ProjectRequest:
    """The project that a client described, checked."""

    def names(given: list[str] | None, argument: str) -> frozenset[Name] | None:
        context.check_list_size(len(given or ()), argument)
        return None if given is None else frozenset(parse_name(each, argument) for each in given)

    context.check_list_size(len(files), "files")
    if not (files or may_be_empty):
        problem = f"no project was found at {quoted(paths[0])}, so " if paths else ""
        raise BadInputError("files", f"{problem}give at least one file.")
    context.check_list_size(len(paths or ()), "paths")
    for argument, given in (("files", [file.path for file in files]), ("paths", paths or ())):
        for path in given:
            if not 0 < len(path) <= MAX_PATH_LENGTH:
                problem = f"{quoted(path)} is not a path of 1 to {MAX_PATH_LENGTH:,} characters."
                raise BadInputError(argument, problem)
    return ProjectRequest(
        [ProjectFile(file.path, file.text) for file in files],
        names(extras, "extras"),
        names(groups, "groups"),
        paths or (),
    )


@strawberry.type
class ProjectQueries:
    """The root fields that take a project's files."""

    @resolver(
        "Which of a folder's files an audit or a plan reads, so that no other need be sent. Ask "
        "again with those added to `files`, until `neededPaths` is empty."
    )
    async def project_files(
        self,
        info: Info,
        files: Annotated[list[ProjectFileInput], about("Those read so far, and none at first.")],
        available: Annotated[
            Sequence[str], about(f"The paths of all the files, up to {MAX_AVAILABLE_PATHS:,}.")
        ] = (),
        paths: PathsArgument = None,
    ) -> ProjectFileSelection | None:
        if len(available) > MAX_AVAILABLE_PATHS:
            problem = f"There are {len(available):,} files, and may be {MAX_AVAILABLE_PATHS:,}."
            raise LimitExceededError(problem, "available-paths")
        request = request_of(info.context, files, None, None, paths, may_be_empty=True)
        needed, missing = await info.context.service(READER).select_files(request, available)
        info.context.check_list_size(len(files) + len(needed), "files")
        return ProjectFileSelection(needed_paths=needed, missing_paths=missing)

    @resolver(
        "The PEP 508 requirements in a text, for `resolveRequirements`. Any other part is an error."
    )
    async def parse_requirements(
        self,
        info: Info,
        text: Annotated[
            str, about("A list, a `pip install` command, or lines of a project's file.")
        ],
    ) -> list[str] | None:
        requirements = await info.context.service(READER).parse_requirements(text)
        info.context.check_list_size(len(requirements), "text")
        return requirements

    @resolver(
        "What installing a project on this target would take. Whatever in its files could change "
        "that is either honoured, or makes the plan incomplete."
    )
    async def resolve_project(
        self,
        info: Info,
        files: FilesArgument,
        target: TargetArgument,
        extras: ExtrasArgument = None,
        groups: GroupsArgument = None,
        published_before: Annotated[
            Timestamp | None, about("Ignore what was published later.")
        ] = None,
        allow_source_builds: SourceBuildsArgument = True,
        allow_skipped: Annotated[
            bool,
            about(
                "False refuses a project of which a part would be left out, such as a path, a URL "
                "or a missing file. The error lists those in `extensions.skipped`."
            ),
        ] = True,
        paths: PathsArgument = None,
    ) -> InstallPlan | None:
        request = request_of(info.context, files, extras, groups, paths)
        options = ResolveOptions(target_of(target), published_before, allow_source_builds)
        return await info.context.service(RESOLVER).resolve_project(
            info.context, request, options, allows_skipped=allow_skipped
        )

    @resolver(
        "Checks a project for known vulnerabilities. Unless `extras` or `groups` is given, "
        "all those of a lock file are checked."
    )
    async def audit_project(
        self,
        info: Info,
        files: FilesArgument,
        target: Annotated[
            InstallTargetInput | None,
            about("Resolves what is not locked for this machine, to check dependencies too."),
        ] = None,
        extras: ExtrasArgument = None,
        groups: GroupsArgument = None,
        transitive: Annotated[
            bool, about("False checks only what the files list, even with a target.")
        ] = True,
        any_machine: Annotated[
            bool,
            about("True checks what the files list for every machine, even with a target."),
        ] = False,
        policy: Annotated[
            AuditPolicyInput | None,
            about("What `verdict` accepts, beyond what the project's pyproject.toml does."),
        ] = None,
        paths: PathsArgument = None,
    ) -> RequirementsAudit | None:
        request = request_of(info.context, files, extras, groups, paths)
        accepted = policy_of(info.context, policy)
        options = AuditOptions(target_of(target), transitive, any_machine, accepted)
        return await info.context.service(AUDITOR).audit(info.context, request, options)
