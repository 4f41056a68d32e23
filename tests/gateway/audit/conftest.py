from pathlib import Path

import pytest

from tests.support.gateways import call_command


@pytest.fixture
def run(source_flags, osv):
    """Gives a function that writes files in the current folder, and runs `wheelgraph audit`."""

    def run_audit(files, *arguments):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        return call_command("audit", *arguments, *source_flags, "--osv-url", osv.url)

    return run_audit
