"""The policy in force, for audits and upgrades alike."""

from datetime import UTC, datetime, time

from wheelgraph.projects.items import shown
from wheelgraph.projects.project import Project
from wheelgraph.runtime import clock
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.types.audit_policy import Policy


def policy_in_force(context: Context, project: Project, given: Policy) -> Policy:
    """The project's policy as it holds today, with the client's added. Report its `problems`."""
    if (own := project.policy) is None:
        return given
    size = len(own.ignore) + len(own.packages) + len(own.problems)
    context.check_list_size(size, "[tool.wheelgraph]")
    now = datetime.fromtimestamp(clock.to_unix(clock.now()), UTC)
    ids, reasons, problems = {}, {}, list(own.problems)
    for each in own.ignore:
        reason = each.reason
        if each.until is not None:
            if each.until < now.date():
                problems.append(f"The entry for {quoted(each.id)} expired after {each.until}.")
                continue
            end = datetime.combine(each.until, time.max, UTC)
            context.loader.expire_response_in((end - now).total_seconds())
            reason += f" (until {each.until})"
        ids[each.id.upper()], reasons[each.id.upper()] = each.id, reason
    return given._replace(
        fail_on=given.fail_on or own.fail_on,
        ids={**ids, **given.ids},
        packages={**own.packages, **given.packages},
        reasons=reasons,
        path=own.path or None,
        problems=[f"{shown(own.path)}: {each}" if own.path else each for each in problems],
    )
