"""Estimates of the bytes that count towards `--max-request-memory`."""

BYTE_OF_OUTPUT = 2
OBJECT_OF_OUTPUT = 100
TASK = 4 * 1024
FETCH = 8 * 1024
THREAD = 128 * 1024
SUBSCRIPTION = 16 * 1024
PIPELINED_REQUEST = 4 * 1024

LARGE_JOB = 384 * 1024
"""The state of a resolution or an audit."""

# A query while it is validated.
TOKEN = 600
COMPARISON_OF_FIELDS = 50

# A project once it has been read.
CHARACTER_OF_A_PROJECT = 3
REQUIREMENT = 1000

_BYTE_OF_JSON = 2
_VALUE_OF_JSON = 64


def count_values(text: bytes) -> int:
    """An upper bound on the values inside a JSON text: each follows a comma or a bracket."""
    return sum(map(text.count, b",[{"))


def of_json(text: bytes) -> int:
    """A request's JSON together with its decoded form."""
    return len(text) * _BYTE_OF_JSON + count_values(text) * _VALUE_OF_JSON
