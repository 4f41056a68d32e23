"""Parses the RSS feed of new releases."""

import re
from datetime import datetime
from email.utils import parsedate_to_datetime
from time import time
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from wheelgraph.sources.values import is_listable, label
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.times import Timestamp, read_timestamp
from wheelgraph_schema.types.announcement import ReleaseAnnouncement

# What XML forbids, as it is or as a reference. An uploader can put any of it in a summary.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:([0-9]{1,5})|x([0-9a-fA-F]{1,4}));")


def read_feed(body: bytes) -> tuple[ReleaseAnnouncement, ...]:
    """Each release once, in the feed's order. An item that cannot be read is left out."""
    try:
        try:
            root = fromstring(body)
        except ParseError:
            root = fromstring(_cleaned(body.decode(errors="replace")))
    except (ParseError, ValueError, LookupError):  # The last is for an unknown encoding.
        raise FetchError(NOT_THE_DOCUMENT) from None
    items = root.findall("channel/item")
    found = {(a.package_name, a.version): a for a in map(_read_item, items) if a is not None}
    if root.find("channel") is None or (items and not found):
        raise FetchError(NOT_THE_DOCUMENT)
    return tuple(found.values())


def _cleaned(text: str) -> str:
    """The text with a space for each character that XML forbids."""

    def clean(reference: re.Match[str]) -> str:
        character = chr(int(reference[1]) if reference[1] else int(reference[2], 16))
        return " " if _FORBIDDEN.match(character) else reference[0]

    return _REFERENCE.sub(clean, _FORBIDDEN.sub(" ", text))


def _read_item(item: Element) -> ReleaseAnnouncement | None:
    spelling, _, version = item.findtext("title", "").strip().partition(" ")
    name, published_at = read_name(spelling), _read_date(item.findtext("pubDate", ""))
    if name is None or published_at is None or not is_listable(version):
        return None
    return ReleaseAnnouncement(
        package_name=name,
        version=version,
        summary=label(item.findtext("description")),
        published_at=published_at,
        # The feed drops fractions of seconds, and its clock may be ahead of ours.
        published_by=min(datetime.fromisoformat(published_at).timestamp() + 1, time()),
    )


def _read_date(text: str) -> Timestamp | None:
    try:
        return read_timestamp(parsedate_to_datetime(text).isoformat())
    except (ValueError, OverflowError):
        return None
