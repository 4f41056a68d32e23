"""Environment markers, evaluated for a machine that is only partly known.

`packaging` fills what it is not told from the machine that it runs on. Here a comparison that
reads anything unknown is itself unknown (None), and `and` and `or` carry that upward. A
`platform_release` may be half known, as in `23.*`.
"""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Set

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from wheelgraph_schema.model.memo import memoize

MAX_MARKER_LENGTH = 2048
_MAX_SLOW_COMPARISONS = 8

_OPERAND = r"""(?:"[^"]*"|'[^']*'|[a-z_.]+)"""
_TOKEN = re.compile(rf"[()]|(?:and|or)\b|({_OPERAND}) (not in|in|[<>=!~]+) ({_OPERAND})")

Environment = Mapping[str, str | Set[str]]
"""The values of variables. A project's `extra`, `extras` and `dependency_groups` are sets."""

_AS_A_WHOLE = frozenset("*")
"""Stands for the extras where `extra` is read from the environment, like any other variable."""

_Outcome = tuple[Set[str], Set[str]]
"""The extras with which a marker is true, and those with which it is true or unknown."""


class _Comparison:
    def __init__(self, match: re.Match[str]) -> None:
        left, self._operator, right = match.groups()
        self._marker = Marker(match[0])
        self._variables = [side for side in (left, right) if side[0] not in "'\""]
        literals = [side[1:-1] for side in (left, right) if side[0] in "'\""]
        self._literal = literals[0] if literals else ""
        self._reads_extra = "extra" in self._variables
        self.extras = tuple(map(canonicalize_name, literals)) if self._reads_extra else ()
        self.is_slow = self._reads_extra and not (literals and self._operator in ("==", "!="))
        """Whether it must be evaluated once for each extra, as `"a" in extra` must."""

    def meaning(self) -> Hashable:
        if self._operator not in ("==", "!="):
            return str(self._marker)
        left, _, right = str(self._marker).partition(f" {self._operator} ")
        return self._operator, frozenset(self.extras or (left, right))

    def evaluate(self, environment: Environment, extras: Set[str]) -> _Outcome:
        if self.is_slow and extras is not _AS_A_WHOLE:
            values = {extra: self._holds({**environment, "extra": extra}) for extra in extras}
            return {e for e in extras if values[e]}, {e for e in extras if values[e] is not False}
        if self._reads_extra and extras is not _AS_A_WHOLE:
            true = extras & {*self.extras} if self._operator == "==" else extras - {*self.extras}
            return true, true
        value = self._holds(environment)
        return extras if value else set(), set() if value is False else extras

    def _holds(self, environment: Environment) -> bool | None:
        if not all(variable in environment for variable in self._variables):
            return None
        # `packaging` would normalize the whole set again for each comparison.
        if self._variables and isinstance(chosen := environment[self._variables[0]], Set):
            is_chosen = canonicalize_name(self._literal) in chosen
            return is_chosen if self._operator in ("==", "in") else not is_chosen
        if self._variables == ["platform_release"]:
            return self._holds_for_all(str(environment["platform_release"]).removesuffix("*"))
        return self._evaluate(environment)

    def _holds_for_all(self, major: str) -> bool | None:
        """The answer, if it is the same for every `platform_release` that starts so."""
        releases = [f"{major}0.0", f"{major}99.0"]
        if self._literal.startswith(major):
            releases.append(self._literal.replace("*", "0"))
        answers = {self._evaluate({"platform_release": release}) for release in releases}
        return answers.pop() if len(answers) == 1 else None

    def _evaluate(self, environment: Environment) -> bool | None:
        try:
            return self._marker.evaluate_prepared(environment)
        except (ValueError, KeyError):
            return None


_Alternatives = list[list["_Comparison | _Alternatives"]]


class Condition:
    """A parsed environment marker, which evaluates to true, false or unknown (None)."""

    def __init__(self, marker: Marker) -> None:
        self.text = str(marker)
        self._mentioned_extras: set[str] = set()
        self._slow_comparisons = 0
        self._alternatives = self._parse(_TOKEN.finditer(self.text))
        if self._slow_comparisons > _MAX_SLOW_COMPARISONS:
            raise ValueError("The marker would take too long to evaluate.")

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
                self._mentioned_extras.update(comparison.extras)
                self._slow_comparisons += comparison.is_slow
        return alternatives

    def holds(self, environment: Mapping[str, str], extras: Collection[str] = ()) -> bool | None:
        """Whether the marker is true with these extras; None if that depends on an unknown."""
        true, possible = _evaluate(self._alternatives, environment, self._relevant(extras))
        return True if true else None if possible else False

    def meaning(self) -> Hashable:
        """A value that is equal for markers that differ only in brackets or order."""
        return _unordered(self._alternatives)

    def holds_in_project(self, environment: Environment) -> bool | None:
        """As `holds`, for a project's own files, where `extra != "a"` means a is not chosen."""
        true, possible = _evaluate(self._alternatives, environment, _AS_A_WHOLE)
        return True if true else None if possible else False

    def _relevant(self, extras: Collection[str]) -> set[str]:
        # Extras that the marker never names all act alike, so one can stand for them.
        unnamed = next((extra for extra in extras if extra not in self._mentioned_extras), "")
        return {"", unnamed, *self._mentioned_extras.intersection(extras)}

    def needed_extras(self) -> tuple[str, ...]:
        """The extras that can make the marker true; () when it needs none."""
        _, possible = _evaluate(self._alternatives, {}, {"", *self._mentioned_extras})
        return () if "" in possible else tuple(sorted(possible))


def _unordered(alternatives: _Alternatives) -> frozenset[frozenset[Hashable]]:
    found: set[frozenset[Hashable]] = set()
    for terms in alternatives:
        if len(terms) == 1 and isinstance(terms[0], list):
            found |= _unordered(terms[0])
            continue
        needed: set[Hashable] = {term.meaning() for term in terms if not isinstance(term, list)}
        for inner in (_unordered(term) for term in terms if isinstance(term, list)):
            needed |= next(iter(inner)) if len(inner) == 1 else {inner}
        found.add(frozenset(needed))
    return frozenset(found)


def _evaluate(alternatives: _Alternatives, environment: Environment, extras: Set[str]) -> _Outcome:
    """Evaluates for all the extras in one pass, as a pass for each would take quadratic time."""
    any_true: set[str] = set()
    any_possible: set[str] = set()
    for terms in alternatives:
        all_true = all_possible = extras
        for term in terms:
            true, possible = (
                _evaluate(term, environment, extras)
                if isinstance(term, list)
                else term.evaluate(environment, extras)
            )
            all_true, all_possible = all_true & true, all_possible & possible
        any_true |= all_true
        any_possible |= all_possible
    return any_true, any_possible


def read_condition(text: str) -> Condition | None:
    return _conditions[text] if len(text) <= MAX_MARKER_LENGTH else None


def _read_condition(text: str) -> Condition | None:
    try:
        return Condition(Marker(text))
    except (ValueError, SyntaxError, RecursionError):
        return None


_conditions = memoize(_read_condition, kib=1536, size_of=lambda text: 1000 + 100 * len(text))
