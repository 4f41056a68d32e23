"""The limit on the steps of one resolution."""


class TooManyRoundsError(Exception):
    """The search used up its rounds."""


class Rounds:
    """A count of rounds, which the searches of one resolution share."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.spent = 0

    def spend(self, count: int = 1) -> None:
        self.spent += count
        if self.spent > self.limit:
            raise TooManyRoundsError
