"""Instants, kept as the text in which they are given out."""

from datetime import UTC, datetime
from typing import NewType

Timestamp = NewType("Timestamp", str)
"""RFC 3339 in UTC with a `+00:00` offset. In this form, text order is time order."""


def read_timestamp(value: object) -> Timestamp | None:
    """From ISO 8601; a time without a zone is UTC."""
    if not isinstance(value, str):
        return None
    try:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo is None:
            return Timestamp(f"{moment.isoformat()}+00:00")
        return Timestamp(moment.astimezone(UTC).isoformat())
    except (ValueError, OverflowError):
        return None


def timestamp_at(seconds: float) -> Timestamp:
    return Timestamp(datetime.fromtimestamp(seconds, UTC).isoformat())
