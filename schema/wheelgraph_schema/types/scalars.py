"""The custom scalars. Records hold each in the form in which they are given out."""

from datetime import datetime
from typing import Any, NewType

import strawberry

from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.times import Timestamp, read_timestamp

ByteCount = NewType("ByteCount", int)
DownloadCount = NewType("DownloadCount", int)

_MAX_TIMESTAMP_LENGTH = 256


def _parse_timestamp(value: object) -> Timestamp:
    text = value if isinstance(value, str) and len(value) <= _MAX_TIMESTAMP_LENGTH else ""
    timestamp = read_timestamp(text.strip().upper())
    if timestamp is None:
        raise ValueError(f"{quoted(value)} is not a time such as 2024-05-01T12:00:00Z.")
    return timestamp


def scalar_map(type_prefix: str) -> dict[object, Any]:
    return {
        Timestamp: strawberry.scalar(
            name=f"{type_prefix}DateTime",
            description="RFC 3339 in UTC, such as 2022-04-27T17:07:58.395869+00:00. "
            "As input it may have any offset; without one, or as a bare date, it is UTC.",
            serialize=str,
            parse_value=_parse_timestamp,
        ),
        ByteCount: strawberry.scalar(
            name=f"{type_prefix}ByteCount",
            description="A number of bytes, as a JSON number. May exceed 32 bits.",
            serialize=int,
            parse_value=int,
        ),
        DownloadCount: strawberry.scalar(
            name=f"{type_prefix}DownloadCount",
            description="A number of downloads, as a JSON number. May exceed 32 bits.",
            serialize=int,
            parse_value=int,
        ),
        # For added fields. Strawberry would call this one DateTime too, and refuse the schema.
        datetime: strawberry.scalar(
            name="DateTime" if type_prefix else "IsoDateTime",
            description="A date and time in ISO 8601.",
            serialize=datetime.isoformat,
            parse_value=datetime.fromisoformat,
        ),
    }
