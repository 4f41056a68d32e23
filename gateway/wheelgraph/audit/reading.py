"""Any file of requirements. Its content tells which kind it is."""

from itertools import islice

from wheelgraph.audit.items import Item, Listed, skip
from wheelgraph.audit.lock_files import ParseToml, is_structured, read_lock
from wheelgraph.audit.requirement_files import read_requirements
from wheelgraph.audit.toml import parse_toml
from wheelgraph.thread_bridge import Checkpoint
from wheelgraph_schema.model.targets import Target


def read_items(
    text: str,
    target: Target | None = None,
    most: int | None = None,
    checkpoint: Checkpoint = lambda: None,
    parse: ParseToml = parse_toml,
) -> list[Item]:
    """The first `most` items of a requirements or lock file. Markers are tested on `target`."""
    text = text.replace("\ufeff", "")  # Joined files have byte-order marks in the middle too.
    items = read_lock(text, parse) if is_structured(text) else read_requirements(text, checkpoint)
    read = []
    for item in islice(items, most):
        checkpoint()
        read.append(_for_target(item, target))
    return read


def _for_target(item: Item, target: Target | None) -> Item:
    if target is None or not isinstance(item, Listed):
        return item
    dependency = item.dependency
    if dependency.can_apply(target.environment, dependency.for_extras):
        return item
    reason = "Its marker rules it out on the target."
    return skip(item.line, dependency.requirement, reason, may_install=False)
