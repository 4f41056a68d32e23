"""What may stand before the schema's own names, to keep them apart in a supergraph."""

import re

TYPE_PREFIX = re.compile(r"(?:[A-Za-z][A-Za-z0-9_]{0,31})?")
