"""What an audit accepts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import strawberry

from wheelgraph_schema.context import Context
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import Name, parse_name
from wheelgraph_schema.types.declare import field


@strawberry.input(
    description="What fails an audit. Each field means what that flag of `wheelgraph audit` means. "
    "The lists add to those in the project's `[tool.wheelgraph]`."
)
class AuditPolicyInput:
    fail_on: VulnerabilitySeverity | None = field(
        "The mildest severity that fails; if not given, the project's `fail-on`, or else LOW. "
        "Malware always fails, and so does what is not rated, or whose rating could not be "
        "learned.",
        default=strawberry.UNSET,
    )
    ignore: list[str] | None = field(
        "Vulnerabilities to accept, each by its id or any alias, in any letter case.",
        default=strawberry.UNSET,
    )
    ignore_packages: list[str] | None = field(
        "Packages about which all that is found or unknown is accepted.", default=strawberry.UNSET
    )
    allow_skipped: bool | None = field(
        "Whether what is skipped may pass. A resolution that failed never does, nor does an audit "
        "that checked nothing.",
        default=strawberry.UNSET,
    )


class Policy(NamedTuple):
    """A policy that has been checked. Each mapping leads from a normal form to what was given."""

    fail_on: VulnerabilitySeverity | None = None
    """None if neither the client nor the project sets it. Every severity then fails."""
    ids: Mapping[str, str] = {}
    packages: Mapping[Name, str] = {}
    allows_skipped: bool = False
    reasons: Mapping[str, str] = {}
    """Why the project accepts those of `ids` that it lists."""
    path: str | None = None
    """The file that has the project's policy."""
    problems: Sequence[str] = ()
    """A sentence on each part of that policy that has expired or is mistyped."""

    def accepts(self, vulnerability: Vulnerability) -> bool:
        is_ignored = any(name.upper() in self.ids for name in vulnerability.names)
        return is_ignored or vulnerability.package_name in self.packages

    def is_too_mild(
        self, vulnerability: Vulnerability, rated: VulnerabilitySeverity | None
    ) -> bool:
        """Whether it is below `fail_on`. Malware never is, nor is what has no rating."""
        is_milder = rated and self.fail_on and rated.is_milder_than(self.fail_on)
        return bool(is_milder and not vulnerability.is_malware)

    def reason_for(self, vulnerability: Vulnerability) -> str:
        """It is empty if the project gives none."""
        return next(filter(None, (self.reasons.get(e.upper()) for e in vulnerability.names)), "")


def policy_of(context: Context, given: AuditPolicyInput | None) -> Policy:
    """The policy that a client described, checked."""
    if given is None:
        return Policy()
    ids, packages = given.ignore or (), given.ignore_packages or ()
    context.check_list_size(len(ids), "policy.ignore")
    context.check_list_size(len(packages), "policy.ignorePackages")
    if not all(map(str.strip, ids)):
        raise BadInputError("policy", "an id in `ignore` is empty.")
    return Policy(
        given.fail_on or None,
        {each.strip().upper(): each for each in ids},
        {parse_name(each, "policy"): each for each in packages},
        bool(given.allow_skipped),
    )
