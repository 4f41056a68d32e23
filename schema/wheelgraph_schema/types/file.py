"""Downloads."""

from collections.abc import Sequence, Set
from typing import Annotated, Any

import strawberry
from strawberry import Private

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.catalog import BUILT_METADATA, BUILT_WHEEL, FileDocumentKey
from wheelgraph_schema.documents.package import PackageDocuments, if_up
from wheelgraph_schema.model.contents import WheelInside
from wheelgraph_schema.model.dependencies import Dependency, required_names
from wheelgraph_schema.model.enums import PIWHEELS, PYPI, WHEEL, FileKind, PackageSource
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.files import wheel_tags
from wheelgraph_schema.model.keys import file_id
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.contents import WheelContents
from wheelgraph_schema.types.declare import Info, field, resolver, struct
from wheelgraph_schema.types.dependency import (
    ExtrasArgument,
    MarkerTargetArgument,
    PackageDependency,
    select_dependencies,
)
from wheelgraph_schema.types.node import ID, Node
from wheelgraph_schema.types.references import ReleaseRef
from wheelgraph_schema.types.scalars import ByteCount
from wheelgraph_schema.types.target import TargetArgument, target_of
from wheelgraph_schema.types.trust import FileProvenance

_TAGS = "From a wheel's file name, compressed sets expanded; [] for other kinds."


@struct(
    strawberry.federation.type,
    description="One download. The same file name on both sources is two Files: "
    "their bytes can differ.",
    keys=["id"],
)
class File(Node, eq=False, gc=False):
    """A download as its source lists it. Requests share these from the cache: never change one."""

    __match_args__ = ()
    package_name: Private[Name]
    version: Private[str]
    source: Annotated[PackageSource, field("The index that offers it.")]
    filename: Annotated[
        str, field("Its name, as its source gives it. Check it before using it as a path.")
    ]
    kind: Annotated[FileKind, field("Its format.")]
    url: Annotated[str | None, field("Where to download it. Absolute, http(s).")] = None
    size: Annotated[
        int | None, field("The size of the download.", graphql_type=ByteCount | None)
    ] = None
    sha256: Annotated[str | None, field("Its SHA-256 digest, in hexadecimal.")] = None
    md5: Annotated[str | None, field("Its MD5 digest, in hexadecimal.")] = None
    blake2b256: Annotated[str | None, field("Its 256-bit BLAKE2b digest, in hexadecimal.")] = None
    uploaded_at: Annotated[
        Timestamp | None, field("When it was uploaded. piwheels gives none.")
    ] = None
    requires_python: Annotated[
        str | None, field("The Python versions it supports, as published.")
    ] = None
    is_yanked: Annotated[bool, field("Whether its own source has yanked it (PEP 592).")] = False
    yanked_reason: Annotated[str | None, field("Why, when a reason was given.")] = None
    python_tags: Annotated[Sequence[str], field(f"Such as cp311. {_TAGS}")] = ()
    abi_tags: Annotated[Sequence[str], field(f"Such as abi3. {_TAGS}")] = ()
    platform_tags: Annotated[Sequence[str], field(f"Such as linux_armv7l. {_TAGS}")] = ()
    python_version_label: Annotated[
        str | None,
        field("The uploader's own label, such as py3 or source; null for piwheels' files."),
    ] = None
    builder_abi: Annotated[
        str | None,
        field("The ABI of the piwheels builder that made it; says nothing of where it runs."),
    ] = None
    apt_dependencies: Annotated[
        Sequence[str] | None,
        field("Debian packages that it needs at run time, as listed; null for PyPI's files."),
    ] = None
    other_hashes: Private[tuple[tuple[str, str], ...]] = ()
    """Those that have no field, each as its algorithm and its digest."""
    listed_dependency_names: Private[Sequence[str] | None] = None
    has_metadata: Private[bool | None] = None
    """Whether a `.metadata` file lies beside it; None when the source does not say."""
    metadata_sha256: Private[str | None] = None

    def __post_init__(self) -> None:
        self.python_tags, self.abi_tags, self.platform_tags = wheel_tags(self.filename, self.kind)

    @resolver(ID)
    async def id(self) -> strawberry.ID:
        return strawberry.ID(file_id(self.package_name, self.version, self.source, self.filename))

    @resolver("The release that it belongs to.", same_package=True)
    async def release(self, info: Info) -> ReleaseRef:
        from wheelgraph_schema.types.package import Package  # Which imports this module.

        package = Package(self.package_name, info.context)
        listing = await if_up(package.index_listing())
        return package.listed((listing and listing.find(self.version)) or self.version)

    @resolver(
        "This wheel's own, from its metadata. Null when unknown.",
        list[PackageDependency] | None,
    )
    async def dependencies(
        self, info: Info, extras: ExtrasArgument = None, target: MarkerTargetArgument = None
    ) -> Sequence[Dependency] | None:
        context = info.context
        return await select_dependencies(context, lambda: self._declared(context), extras, target)

    @resolver("As on a release. piwheels lists these itself, so its files need no further request.")
    async def dependency_names(self, info: Info) -> Sequence[str] | None:
        if self.source is PIWHEELS:
            return self.listed_dependency_names
        declared = await self._declared(info.context)
        return None if declared is None else required_names(declared)

    @resolver("Whether this is a wheel whose tags and requiresPython fit.")
    def is_compatible(self, target: TargetArgument) -> bool | None:
        return target_of(target).fits_wheel(self)

    @resolver(
        "Who PyPI says published it (PEP 740). Reported, not verified here. "
        "Null when there is none."
    )
    async def provenance(self, info: Info) -> FileProvenance | None:
        return await self.find_provenance(info.context)

    @resolver(
        "Read from the end of a wheel by ranges, without downloading it. "
        "Null for other kinds, and where the host cannot serve ranges.",
        WheelContents | None,
    )
    async def contents(self, info: Info) -> WheelInside | None:
        inside = await self._inside(info.context)
        if inside is None or inside.problem is None:
            return inside
        raise await self.unavailable(info.context, inside.problem)

    async def unavailable(self, context: Context, reason: str) -> UpstreamUnavailableError:
        """An error that names the source that offers it."""
        if self.source is PIWHEELS:
            return UpstreamUnavailableError(PIWHEELS, PIWHEELS.label, self.package_name, reason)
        index = await PackageDocuments(self.package_name, context).index()
        return index.unavailable(self.package_name, reason)

    async def find_provenance(self, context: Context) -> FileProvenance | None:
        documents = PackageDocuments(self.package_name, context)
        page = await documents.simple_page() if self.source is PYPI else None
        if page is None or (url := page.provenance_urls.get(self.filename)) is None:
            return None
        key = FileDocumentKey(self.package_name, self.filename, url)
        return await context.loader.load((await documents.index()).provenance, key)

    def hashes(self) -> dict[str, str]:
        """Its digests, by the names that `hashlib` has for their algorithms."""
        given = (("sha256", self.sha256), *self.other_hashes, ("md5", self.md5))
        return {algorithm: digest for algorithm, digest in given if digest}

    def hash_for_pip(self) -> str | None:
        """The value for pip's `--hash`, which takes only three algorithms."""
        hashes = self.hashes()
        return next(
            (f"{a}:{hashes[a]}" for a in ("sha256", "sha384", "sha512") if a in hashes), None
        )

    def has_hash_among(self, hashes: Set[str]) -> bool:
        """Whether it is one of the files that these stand for, each as in sha256:ab12."""
        return any(f"{name}:{digest}" in hashes for name, digest in self.hashes().items())

    async def metadata(self, context: Context) -> Metadata | None:
        """A wheel's own: from the `.metadata` file beside it (PEP 658), or else from inside it."""
        if self.kind is not WHEEL or self.url is None:
            return None
        documents, metadata = PackageDocuments(self.package_name, context), None
        if self.has_metadata is not False:
            path, mark, query = self.url.partition("#")[0].partition("?")
            url, is_guess = f"{path}.metadata{mark}{query}", self.has_metadata is None
            key = FileDocumentKey(
                self.package_name, self.filename, url, self.metadata_sha256, is_guess=is_guess
            )
            document = (await documents.index()).metadata if self.source is PYPI else BUILT_METADATA
            metadata = await context.loader.load(document, key)
        # PyPI has such a file for every wheel that can be read, and its JSON says the rest.
        if metadata is None and self.source is PYPI and not await documents.is_described_by_pypi():
            metadata = inside.metadata if (inside := await self._inside(context)) else None
        await context.checkpoint()  # Its requirements are parsed on first use.
        return metadata

    async def _inside(self, context: Context) -> WheelInside | None:
        if self.kind is not WHEEL or self.url is None:
            return None
        index = await PackageDocuments(self.package_name, context).index()
        key = FileDocumentKey(self.package_name, self.filename, self.url, self.sha256, self.size)
        return await context.loader.load(index.wheel if self.source is PYPI else BUILT_WHEEL, key)

    async def _declared(self, context: Context) -> Sequence[Dependency] | None:
        return metadata.dependencies if (metadata := await self.metadata(context)) else None


_NOT_IN_AN_ID = frozenset(File.__struct_fields__) - {
    *("package_name", "version", "source", "filename", "kind"),
    *("python_tags", "abi_tags", "platform_tags"),
}


class UnreachableFile(File, gc=True, kw_only=True):
    """A file whose source is down. It gives what its id says, and fails for the rest."""

    outage: UpstreamUnavailableError

    def __getattribute__(self, name: str) -> Any:
        if name in _NOT_IN_AN_ID:
            raise self.outage.with_traceback(None)
        return super().__getattribute__(name)
