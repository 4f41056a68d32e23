"""ecosyste.ms, which knows the dependents and repositories of packages, and words about them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from wheelgraph.settings import default_pypi_url
from wheelgraph.sources.base import DocumentKind, Rate
from wheelgraph.sources.ecosystems.lists import Dependents, Descriptions
from wheelgraph.sources.ecosystems.package import PackageRecord
from wheelgraph.sources.outside import OutsideSource


class Ecosystems(OutsideSource):
    """The package service of ecosyste.ms. Its data is under CC BY-SA 4.0."""

    name, label = "ECOSYSTEMS", "ecosyste.ms"
    setting = "ecosystems_url"
    public_url = "https://packages.ecosyste.ms"
    rates = (Rate(5000, 3600),)

    @cached_property
    def packages_url(self) -> str:
        registry = urlsplit(default_pypi_url()).hostname
        return f"{self.url}/api/v1/registries/{registry}/packages"

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [PackageRecord(self), Dependents(self), Descriptions(self)]
