"""What a project is read for: a target, and some of its extras and dependency groups."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from wheelgraph.projects.items import NOT_INSTALLED, Effect, Listed, Skipped, skip
from wheelgraph_schema.model.errors import BadInputError, LimitExceededError, quoted
from wheelgraph_schema.model.markers import MAX_MARKER_LENGTH, Environment, read_condition
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target

N = TypeVar("N", bound=Hashable)

IndexNames = Callable[[str], str | None]
"""The gateway's name for the index at an address, if it reads that index."""

_MOST_NAMES_SHOWN = 20


class Inclusion(NamedTuple):
    """Whether something is installed, and the marker that leaves that in doubt, if one does."""

    is_possible: bool
    unsettled: str | None = None

    def __or__(self, other: "Inclusion") -> "Inclusion":
        return other if other == YES or not self.is_possible else self

    def __and__(self, other: "Inclusion") -> "Inclusion":
        return other if self == YES or not other.is_possible else self


YES, NO = Inclusion(True), Inclusion(False)

_FIXED_MARKERS = {"*": YES, "<empty>": NO}
"""Poetry's words for a marker that always holds, and for one that never does."""


def reachable(
    roots: Iterable[tuple[N, Inclusion]], edges_of: Callable[[N], Iterable[tuple[N, Inclusion]]]
) -> dict[N, Inclusion]:
    """The nodes of a graph that its roots can lead to, over edges that may be in doubt."""
    reached: dict[N, Inclusion] = {}
    changed: deque[N] = deque()

    def visit(edges: Iterable[tuple[N, Inclusion]], so_far: Inclusion) -> None:
        for node, inclusion in edges:
            before = reached.get(node, NO)
            if (after := before | (so_far & inclusion)) != before:
                reached[node] = after
                changed.append(node)

    visit(roots, YES)
    while changed:
        node = changed.popleft()
        visit(edges_of(node), reached[node])
    return reached


def normalized(names: Iterable[str]) -> set[str]:
    return set(map(canonicalize_name, names))


def listing(names: Iterable[str]) -> str:
    """Some names for a message."""
    return ", ".join(map(quoted, sorted(names)[:_MOST_NAMES_SHOWN])) or "none"


class Choice:
    """The extras, or the groups, that a client chose. Each must be declared by some file."""

    def __init__(self, argument: str, named: frozenset[str] | None, *, takes_all: bool) -> None:
        self._argument = argument
        self.named = named
        self._takes_all = takes_all
        self._declared: set[str] = set()
        # These are the names of Poetry, PDM and Pipenv for what is always installed.
        self.taken = {"main", "default"} if argument == "groups" else set()

    @property
    def declared(self) -> dict[str, bool]:
        """Each name that a file declares, with whether it is taken."""
        return {name: name in self.taken for name in self._declared}

    def among(self, declared: Iterable[str], default: Iterable[str] = ()) -> set[str]:
        """The normalized names of those that are chosen in one file."""
        names = normalized(declared)
        self._declared |= names
        chosen = names & (normalized(default) if self.named is None else self.named)
        self.taken |= chosen
        return chosen

    def among_locked(self, declared: Iterable[str], default: Iterable[str] = ()) -> set[str]:
        """As `among`, for a lock file. An audit that chooses nothing takes all of that."""
        names = normalized(declared)
        return self.among(names, names if self._takes_all else default)

    def check(self) -> None:
        if unknown := sorted((self.named or set()) - self._declared):
            problem = f"{quoted(unknown[0])} is not among the project's {self._argument}"
            raise BadInputError(self._argument, f"{problem}. It has {listing(self._declared)}.")


class Scope:
    """What the readers of one project share. Without a target, most markers are unsettled."""

    def __init__(
        self,
        request: ProjectRequest,
        target: Target | None,
        index_name: IndexNames = lambda _address: None,
        *,
        is_audit: bool = False,
        is_upgrade: bool = False,
        most_items: int | None = None,
    ) -> None:
        self.argument = "files" if request.files[0].path else "text"
        """The one that an error is about."""
        self.most_items = most_items
        self.target = target
        self.index_name = index_name
        self.is_audit = is_audit
        self.is_upgrade = is_upgrade
        self.environment: Environment = target.environment if target else {}
        is_unchosen = request.extras is None and request.groups is None
        self.takes_whole_lock = is_unchosen and (is_audit or is_upgrade)
        """Whether any of a lock file's extras and groups may be installed."""
        self.extras = Choice("extras", request.extras, takes_all=self.takes_whole_lock)
        self.groups = Choice("groups", request.groups, takes_all=self.takes_whole_lock)

    def check_size(self, items: int) -> None:
        if self.most_items is not None and items > self.most_items:
            problem = f"`{self.argument}` has more than {self.most_items:,} requirements."
            raise LimitExceededError(problem, "--max-list-size")

    def lock_environment(self, **chosen: set[str]) -> Environment:
        """The target's variables, with those by which a lock file asks what is chosen."""
        return self.environment if self.takes_whole_lock else {**self.environment, **chosen}

    def evaluate(self, marker: str | None, environment: Environment | None = None) -> Inclusion:
        if not marker:
            return YES
        if marker in _FIXED_MARKERS:
            return _FIXED_MARKERS[marker]
        environment = self.environment if environment is None else environment
        # Lock files have markers too long to read at once, but those are flat lists of choices.
        inclusion = NO
        for part in marker.split(" or ") if len(marker) > MAX_MARKER_LENGTH else [marker]:
            if (condition := read_condition(part)) is None:
                return Inclusion(True, marker)
            if (holds := condition.holds_in_project(environment)) is not False:
                inclusion |= YES if holds else Inclusion(True, marker)
        return inclusion

    def evaluate_any(self, markers: Sequence[str]) -> Inclusion:
        """Whether one of some markers holds. With none, there is no condition."""
        inclusion = NO if markers else YES
        for marker in markers:
            inclusion |= self.evaluate(marker)
        return inclusion

    def unless_supported(self, text: str, is_supported: bool, hint: str = "") -> list[Skipped]:
        """The item for a file that says which machines it is for, if the target is not one."""
        if self.target is None or is_supported:
            return []
        advice = hint or "Name another target"
        return [skip(None, text, f"The project does not support {self.target.label}. {advice}.")]

    def unless_any_holds(self, markers: Sequence[str]) -> list[Skipped]:
        return self.unless_supported(" or ".join(markers), self.evaluate_any(markers).is_possible)

    def unless_python_fits(self, requires_python: str | None) -> list[Skipped]:
        if self.target is None:
            return []
        fits, hint = self.target.accepts_python, self.target.patch_hint(requires_python)
        return self.unless_supported(f"Python {requires_python}", fits(requires_python), hint)


def admitted(item: Listed | Skipped, inclusion: Inclusion) -> Listed | Skipped:
    """The item as it stands once its marker is evaluated. Only an unsettled one stays on it."""
    if not inclusion.is_possible:
        text = item.dependency.requirement if isinstance(item, Listed) else item.text
        skipped = skip(item.line, text, NOT_INSTALLED, Effect.NONE, item.name)
        return replace(skipped, is_from_index=isinstance(item, Listed))
    if isinstance(item, Skipped):
        return item
    dependency = replace(item.dependency, marker=inclusion.unsettled, condition=None, for_extras=())
    return replace(item, dependency=dependency)
