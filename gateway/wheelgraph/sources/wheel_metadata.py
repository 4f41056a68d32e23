"""The `.metadata` file beside a wheel (PEP 658)."""

import hashlib

from packaging.metadata import parse_email

from wheelgraph.sources.documents import NOT_THE_DOCUMENT, Address, FetchError, Reply
from wheelgraph.sources.values import label, text, texts
from wheelgraph_schema.model.metadata import Metadata


def metadata_url(wheel_url: str) -> str:
    path, mark, query = wheel_url.partition("#")[0].partition("?")
    return f"{path}.metadata{mark}{query}"


def read_metadata(address: Address, reply: Reply) -> Metadata:
    if address.sha256 and hashlib.sha256(reply.body).hexdigest() != address.sha256:
        raise FetchError(f"the metadata of {address.detail} does not match its published hash")
    # Decoded here, because one bad byte would make the parser give up a whole field.
    fields, unparsed = parse_email(reply.body.decode("utf-8-sig", errors="replace"))
    if "name" not in fields and "name" not in unparsed:
        raise FetchError(NOT_THE_DOCUMENT)
    addresses = [
        *fields.get("project_urls", {}).items(),
        # A repeated label leaves them all unparsed.
        *(line.partition(",")[::2] for line in unparsed.get("project-url", ())),
        ("Homepage", fields.get("home_page", "")),
        ("Download", fields.get("download_url", "")),
    ]
    return Metadata(
        summary=text(fields.get("summary")),
        description=text(fields.get("description") or unparsed.get("description", [None])[-1]),
        description_content_type=label(fields.get("description_content_type")),
        license_expression=label(fields.get("license_expression")),
        license_text=text(fields.get("license")),
        license_files=texts(fields.get("license_files")),
        author=text(fields.get("author")),
        author_email=text(fields.get("author_email")),
        maintainer=text(fields.get("maintainer")),
        maintainer_email=text(fields.get("maintainer_email")),
        keywords_text=text(",".join(fields.get("keywords", ()))),
        classifiers=texts(fields.get("classifiers", [])),
        addresses=tuple((name, url) for name, url in addresses if text(url)),
        requires_python=label(fields.get("requires_python")),
        provides_extra=texts(fields.get("provides_extra", [])),
        requires_dist=None
        if "requires-dist" in unparsed
        else texts(fields.get("requires_dist", [])),
    )
