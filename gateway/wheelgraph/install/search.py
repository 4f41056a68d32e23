"""The search for versions that hold together."""

from collections.abc import Sequence

from wheelgraph.install.exhaustive_search import ExhaustiveSearch
from wheelgraph.install.pip_search import PipSearch
from wheelgraph.install.provider import Provider
from wheelgraph.install.requirements import Pin, Requirement
from wheelgraph.install.rounds import Rounds, TooManyRoundsError
from wheelgraph.install.state import Cause


class NoSolutionError(Exception):
    """A proof that no versions fit. The causes are those of the conflict that pip reports."""

    def __init__(self, causes: Sequence[Cause], blamed: Sequence[Requirement]) -> None:
        self.causes = causes
        self.blamed = blamed


class UndecidedError(Exception):
    """The rounds ran out before a solution or a proof was found."""

    def __init__(
        self, causes: Sequence[Cause], contested: Sequence[str], unadmitted: Pin | None
    ) -> None:
        self.causes = causes
        self.contested = contested
        self.unadmitted = unadmitted


async def find_pins(provider: Provider, asked: Sequence[Requirement], max_rounds: int) -> list[Pin]:
    """The pins that pip would choose or, where pip finds none, any that fit.

    Only pip's own steps lead to its picks, but they can miss a solution. So their failure proves
    nothing, and an exhaustive search has the last word.
    """
    rounds = Rounds(max_rounds)
    as_pip, exhaustive = PipSearch(provider, asked), ExhaustiveSearch(provider, asked)
    try:
        for search in (as_pip, exhaustive):
            if (pins := await search.run(rounds)) is not None:
                return pins
    except TooManyRoundsError:
        contested = [name for name, _ in as_pip.contested.most_common(3)]
        raise UndecidedError(as_pip.causes, contested, exhaustive.unadmitted) from None
    raise NoSolutionError(as_pip.causes, exhaustive.blamed)
