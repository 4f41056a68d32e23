"""Downloads."""

from collections.abc import Sequence
from typing import Annotated

from strawberry import Parent

from wheelgraph_schema.catalog import ReleaseView
from wheelgraph_schema.declare import Info, about, field, object_type, resolver
from wheelgraph_schema.dependency import (
    ExtrasArgument,
    PackageDependency,
    TargetArgument,
    select_dependencies,
)
from wheelgraph_schema.lookup import UnreachableFile
from wheelgraph_schema.model.dependencies import Dependency, required_names
from wheelgraph_schema.model.enums import PIWHEELS, FileKind, PackageSource
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.records import Provenance
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.node import Node
from wheelgraph_schema.references import ReleaseRef
from wheelgraph_schema.scalars import ByteCount
from wheelgraph_schema.target import InstallTargetInput, target_of
from wheelgraph_schema.trust import FileProvenance

_TAGS = "From a wheel's file name, compressed sets expanded; [] for other kinds."


@object_type(
    FileRecord,
    UnreachableFile,
    description="One download. The same file name on both sources is two Files: "
    "their bytes can differ.",
    keys=["id"],
)
class File(Node):
    source: PackageSource = field("The index that offers it.")
    filename: str = field("Its name, without a path.")
    kind: FileKind = field("Its format.")
    url: str | None = field("Where to download it. Absolute, http(s).")
    size: ByteCount | None = field("The size of the download.")
    sha256: str | None = field("Its SHA-256 digest, in hexadecimal.")
    md5: str | None = field("Its MD5 digest, in hexadecimal.")
    blake2b256: str | None = field("Its 256-bit BLAKE2b digest, in hexadecimal.")
    uploaded_at: Timestamp | None = field("When it was uploaded. piwheels gives none.")
    requires_python: str | None = field("The Python versions it supports, as published.")
    is_yanked: bool = field("Whether its own source has yanked it (PEP 592).")
    yanked_reason: str | None = field("Why, when a reason was given.")
    python_tags: list[str] = field(f"Such as cp311. {_TAGS}")
    abi_tags: list[str] = field(f"Such as abi3. {_TAGS}")
    platform_tags: list[str] = field(f"Such as linux_armv7l. {_TAGS}")
    python_version_label: str | None = field(
        "The uploader's own label, such as py3 or source; null for piwheels' files."
    )
    builder_abi: str | None = field(
        "The ABI of the piwheels builder that made it; says nothing of where it runs."
    )
    apt_dependencies: list[str] | None = field(
        "Debian packages that it needs at run time; null for PyPI's files."
    )

    @resolver("The release that it belongs to.", ReleaseRef, same_package=True)
    @staticmethod
    def release(file: Parent[FileRecord], info: Info) -> ReleaseView:
        return info.context.package(file.package_name).release_of(file)

    @resolver(
        "This wheel's own, from the metadata beside it. Null when unknown.",
        list[PackageDependency] | None,
    )
    @staticmethod
    def dependencies(
        file: Parent[FileRecord],
        info: Info,
        extras: ExtrasArgument = None,
        target: TargetArgument = None,
    ) -> Sequence[Dependency] | None:
        package = info.context.package(file.package_name)
        return select_dependencies(
            info.context, lambda: package.file_dependencies(file), extras, target
        )

    @resolver(
        "As on a release. piwheels lists these itself, so its files need no further request.",
        list[str] | None,
    )
    @staticmethod
    def dependency_names(file: Parent[FileRecord], info: Info) -> Sequence[str] | None:
        if file.source is PIWHEELS:
            return file.listed_dependency_names
        info.context.pace()
        declared = info.context.package(file.package_name).file_dependencies(file)
        return None if declared is None else required_names(declared)

    @resolver("Whether this is a wheel whose tags and requiresPython fit.")
    @staticmethod
    def is_compatible(
        file: Parent[FileRecord],
        target: Annotated[InstallTargetInput, about("The machine to install on.")],
    ) -> bool | None:
        return target_of(target).fits_wheel(file)

    @resolver(
        "Who PyPI says published it (PEP 740). Reported, not verified here. "
        "Null when there is none.",
        FileProvenance | None,
    )
    @staticmethod
    def provenance(file: Parent[FileRecord], info: Info) -> Provenance | None:
        return info.context.package(file.package_name).provenance(file)
