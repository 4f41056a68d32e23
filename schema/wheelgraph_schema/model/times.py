"""Timestamps, stored as the text that the API returns."""

from datetime import UTC, datetime
from typing import NewType

Timestamp = NewType("Timestamp", str)
"""An RFC 3339 time in UTC with a `+00:00` offset. In this form, text order is time order."""


def read_timestamp(value: object) -> Timestamp | None:
    """The timestamp for an ISO 8601 string, or None. A time without a zone is taken as UTC."""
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
