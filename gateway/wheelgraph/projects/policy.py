"""A project's policy for audits, as it is written in `[tool.wheelgraph]`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec import Struct, convert

from wheelgraph.projects.files import Files
from wheelgraph.projects.items import UnreadableFileError, shown
from wheelgraph.projects.parsing import table_at
from wheelgraph.projects.paths import folder_of, folders_above, inside
from wheelgraph.projects.pyproject import PYPROJECT
from wheelgraph.projects.scope import listing
from wheelgraph.projects.workspaces import workspace_of
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.model.plain_text import harmless

_TOOL = "wheelgraph"


class IgnoredAdvisory(Struct, forbid_unknown_fields=True):
    """An entry of `ignore`."""

    id: str
    reason: str
    until: date | None = None
    """The last day on which it holds."""

    def __post_init__(self) -> None:
        self.id, self.reason = (" ".join(harmless(each).split()) for each in (self.id, self.reason))
        if not (self.id and self.reason):
            raise ValueError(f"its {'reason' if self.id else 'id'} is blank")


@dataclass
class ProjectPolicy:
    """The sound parts of the table, and a sentence on each of the others."""

    path: str = ""
    fail_on: VulnerabilitySeverity | None = None
    ignore: list[IgnoredAdvisory] = field(default_factory=list)
    packages: dict[Name, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def read(self, files: Files) -> None:
        with self._reporting("[tool.wheelgraph]"):
            table = table_at(files.content(self.path), "tool")[_TOOL]
            for key, value in convert(table, dict[str, object]).items():
                with self._reporting(f"The key {quoted(key)}"):
                    self._read_key(key, value)

    def _read_key(self, key: str, value: object) -> None:
        if key == "fail-on":
            severity = convert(value, str).upper().replace("MEDIUM", "MODERATE")
            if severity not in VulnerabilitySeverity.__members__:
                raise ValueError(f"{quoted(str(value))} is not low, moderate, high or critical")
            self.fail_on = VulnerabilitySeverity(severity)
        elif key == "ignore-packages":
            for number, each in enumerate(convert(value, list[object]), 1):
                with self._reporting(f"Entry {number} of ignore-packages"):
                    name = convert(each, str)
                    self.packages[parse_name(name)] = name
        elif key == "ignore":
            for number, each in enumerate(convert(value, list[object]), 1):
                given = each.get("id") if isinstance(each, dict) else each
                label = f" ({quoted(given)})" if isinstance(given, str) else ""
                with self._reporting(f"Entry {number} of ignore{label}"):
                    self.ignore.append(convert(each, IgnoredAdvisory))
        else:
            raise ValueError("the keys are fail-on, ignore and ignore-packages")

    @contextmanager
    def _reporting(self, part: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, BadInputError, UnreadableFileError) as error:
            cause = error.problem if isinstance(error, BadInputError) else str(error)
            cause = f"the file {cause}" if isinstance(error, UnreadableFileError) else cause
            self.problems.append(f"{part} is not applied: {shown(cause).removesuffix('.')}.")


def policy_files(files: Files, path: str) -> list[str]:
    """The files that lead to the policy of a file or folder. The last has it, if there are any.

    That is the nearest pyproject.toml or, if it has no policy, the root of its workspace.
    """
    if path in files and _has_policy(files, path):
        return [path]
    folder = folder_of(path) if path in files else path
    above = (inside(each, PYPROJECT) for each in (folder, *folders_above(folder)))
    if (nearest := next((each for each in above if each in files), None)) is None:
        return []
    if _has_policy(files, nearest):
        return [nearest]
    with suppress(UnreadableFileError):
        if _has_policy(files, root := workspace_of(files, nearest).root.path):
            return [nearest, root]
    return []


def _has_policy(files: Files, path: str) -> bool:
    try:
        return _TOOL in table_at(files.content(path), "tool")
    except UnreadableFileError:
        return f"tool.{_TOOL}" in files.text(path)


def read_project_policy(files: Files, paths: Iterable[str]) -> ProjectPolicy | None:
    """The policy of these files and folders, if they have one."""
    found = {next(reversed(policy_files(files, path)), None) for path in paths}
    if not (holders := sorted(path for path in found if path is not None)):
        return None
    policy = ProjectPolicy(holders[0])
    if len(found) == 1:
        policy.read(files)
    else:
        # What one project accepts must not pass in another.
        policy.problems.append(
            f"No policy is applied, as that of {listing(holders)} is not for all the paths. "
            "Ask about each by itself."
        )
    return policy
