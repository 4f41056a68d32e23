"""What a first document needs is not imported in a race between threads."""

import subprocess
import sys


def test_the_xml_parser_is_imported_before_any_fetch():
    """The feed and PyPI's address both need it, and either may be first wanted in a thread."""
    code = "import sys, wheelgraph.client; sys.exit('xml.parsers.expat' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
