"""Which of piwheels' versions belongs to which release."""

from collections.abc import Sequence

from wheelgraph.sources.records import Listing
from wheelgraph_schema.model.versions import version_key


class Join:
    """By exact text, then by equality. It holds versions alone, so it keeps no record alive."""

    def __init__(self, pypi: Listing | None, piwheels: Listing) -> None:
        self.release_of: dict[str, str] = {}
        """Only for piwheels' versions that PyPI spells otherwise."""
        self._respelled: dict[str, tuple[str, ...]] = {}
        self._own: list[str] = []
        for version in piwheels.versions:
            owner = pypi.find(version) if pypi is not None else None
            if owner is None:
                self._own.append(version)
            elif owner != version:
                self.release_of[version] = owner
                self._respelled[owner] = (*self._respelled.get(owner, ()), version)
        self._merged: Sequence[str] | None = None
        self.without_wheels: set[str] = set()
        """The releases found so far to which piwheels adds no file."""

    def piwheels_versions(self, release: str) -> tuple[str, ...]:
        """The spellings under which piwheels may list this release."""
        return (release, *self._respelled[release]) if release in self._respelled else (release,)

    def merged(self, pypi: Listing) -> Sequence[str]:
        if self._merged is None:
            listed = pypi.ascending
            self._merged = sorted([*listed, *self._own], key=version_key) if self._own else listed
        return self._merged


def join(pypi: Listing | None, piwheels: Listing) -> Join:
    identity = None if pypi is None else pypi.identity
    if piwheels.derived is None or piwheels.derived[0] is not identity:
        piwheels.derived = (identity, Join(pypi, piwheels))
    found: Join = piwheels.derived[1]
    return found
