"""The base of the sources that are not indexes, such as those of download figures."""

from functools import cached_property
from typing import ClassVar, TypeVar

from wheelgraph.settings import OFF, PUBLIC, Settings, credentials_for, flag_of
from wheelgraph.sources.base import DAY, PackageDocumentKind, Source
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import safe_url

T = TypeVar("T")


class OutsideSource(Source):
    """A public service about PyPI's packages. Its setting is an address, `public` or `off`.

    It is off by default once `--pypi-url` is set, since asking would tell it that index's names.
    """

    setting: ClassVar[str]
    public_url: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._given: str = getattr(settings, self.setting) or (OFF if settings.pypi_url else PUBLIC)
        self.is_enabled = self._given != OFF
        self.why_off = f"it is turned off; set {flag_of(self.setting)} to public or to an address"
        if self._given not in (OFF, PUBLIC):
            self.credentials = credentials_for(self._given)

    @cached_property
    def url(self) -> str:
        return (safe_url(self._given) or self.public_url).rstrip("/")


class DailyFigures(PackageDocumentKind[Name, T]):
    """A kind of document about a package that its source works out anew once a day."""

    changes_with_releases = False

    def lifetime(self, key: Name, ttl: float) -> float:
        return DAY

    def lifetime_of_404(self, not_found_ttl: float) -> float:
        return DAY
