"""Says what an audit was not asked to check."""

from collections.abc import Iterator

from wheelgraph.projects.project import Project
from wheelgraph.projects.scope import listing
from wheelgraph_schema.types.audit import AuditOptions


def omissions(project: Project, options: AuditOptions) -> Iterator[str]:
    """The sentences that end a summary."""
    parts = project.installations
    if not (any(each.requirements for each in parts) or why_nothing_is_installed(project)):
        if not any(item.may_install for each in parts for item in each.skipped):
            yield "The project declares no dependencies."
        return
    if options.target is not None and options.is_for_any_machine:
        yield f"Dependencies were resolved only for {options.target.label}."
    elif options.target is not None:
        yield f"Machines other than {options.target.label} were left out."
    if project.lacks_lock:
        yield "There is no lock file, so its installer may choose other versions."
    yield from project.notes_on_unchosen()
    if has_unlocked(project) and not options.resolves:
        yield "Only what is listed was checked, without its dependencies."


def has_unlocked(project: Project) -> bool:
    return not all(item.is_locked for each in project.installations for item in each.requirements)


def why_nothing_is_installed(project: Project) -> str | None:
    """What to pass for a project with no requirements, or None if it really declares nothing."""
    ways = []
    if project.unchosen_extras:
        ways.append(f"an extra with --extra ({listing(project.unchosen_extras)})")
    if project.unchosen_groups:
        ways.append(f"a group with --group ({listing(project.unchosen_groups)})")
    if project.not_installed:
        ways.append(f"a target that installs {listing(project.not_installed)}")
    if not ways:
        return None
    return f"All that the project declares was left out. Choose {', or '.join(ways)}."
