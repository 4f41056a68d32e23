"""Environment markers, evaluated for a machine that is only partly known.

`packaging` fills what it is not told from the machine that it runs on. Here a comparison that
reads anything unknown is itself unknown (None), and `and` and `or` carry that upward.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from packaging.markers import Marker
from packaging.utils import canonicalize_name

MAX_MARKER_LENGTH = 2048

_OPERAND = r"""(?:"[^"]*"|'[^']*'|[a-z_.]+)"""
_TOKEN = re.compile(rf"[()]|(?:and|or)\b|({_OPERAND}) (?:not in|in|[<>=!~]+) ({_OPERAND})")


class _Comparison:
    def __init__(self, match: re.Match[str]) -> None:
        self._marker = Marker(match[0])
        self.variables = [side for side in match.groups() if side[0] not in "'\""]
        self.literals = [side[1:-1] for side in match.groups() if side[0] in "'\""]

    def holds(self, environment: Mapping[str, str]) -> bool | None:
        if not all(variable in environment for variable in self.variables):
            return None
        try:
            return self._marker.evaluate(dict(environment))
        except (ValueError, KeyError):
            return None


_Alternatives = list[list["_Comparison | _Alternatives"]]


class Condition:
    """A parsed environment marker, which evaluates to true, false or unknown (None)."""

    def __init__(self, marker: Marker) -> None:
        self.text = str(marker)
        self._mentioned_extras: set[str] = set()
        self._alternatives = self._parse(_TOKEN.finditer(self.text))

    def _parse(self, tokens: Iterator[re.Match[str]]) -> _Alternatives:
        alternatives: _Alternatives = [[]]
        for token in tokens:
            if token[0] == ")":
                break
            if token[0] == "(":
                alternatives[-1].append(self._parse(tokens))
            elif token[0] == "or":
                alternatives.append([])
            elif token[0] != "and":
                comparison = _Comparison(token)
                alternatives[-1].append(comparison)
                if "extra" in comparison.variables:
                    self._mentioned_extras.update(map(canonicalize_name, comparison.literals))
        return alternatives

    def holds(self, environment: Mapping[str, str], extras: Collection[str] = ()) -> bool | None:
        """Whether the marker is true with these extras; None if that depends on an unknown."""
        return _any_of(
            [
                _evaluate(self._alternatives, {**environment, "extra": extra})
                for extra in ("", *self._relevant(extras))
            ]
        )

    def _relevant(self, extras: Collection[str]) -> set[str]:
        # Extras that the marker never names all act alike, so one can stand for them.
        unnamed = next((extra for extra in extras if extra not in self._mentioned_extras), "")
        return {unnamed, *self._mentioned_extras.intersection(extras)} - {""}

    def needed_extras(self) -> tuple[str, ...]:
        """The extras that can make the marker true; () when it needs none."""
        if not self._mentioned_extras or self.holds({}) is not False:
            return ()
        return tuple(e for e in sorted(self._mentioned_extras) if self.holds({}, [e]) is not False)


def _any_of(outcomes: list[bool | None]) -> bool | None:
    return True if True in outcomes else None if None in outcomes else False


def _evaluate(alternatives: _Alternatives, environment: Mapping[str, str]) -> bool | None:
    outcomes: list[bool | None] = []
    for terms in alternatives:
        values = [
            _evaluate(term, environment) if isinstance(term, list) else term.holds(environment)
            for term in terms
        ]
        outcomes.append(False if False in values else None if None in values else True)
    return _any_of(outcomes)


def read_condition(text: str) -> Condition | None:
    return _read_condition(text) if len(text) <= MAX_MARKER_LENGTH else None


@lru_cache(maxsize=2048)
def _read_condition(text: str) -> Condition | None:
    try:
        return Condition(Marker(text))
    except (ValueError, SyntaxError, RecursionError):
        return None
