"""The pattern of a type prefix, which keeps the schema's names from clashing in a supergraph."""

import re

TYPE_PREFIX = re.compile(r"(?:[A-Za-z][A-Za-z0-9_]{0,31})?")
