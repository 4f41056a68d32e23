"""The variables that Kubernetes sets for each Service, and Docker for each link."""

import re

import pytest

from tests.support.gateways import run_command
from tests.support.secret_files import mount_secrets
from tests.support.service_links import link_variables
from wheelgraph import Settings


@pytest.mark.parametrize("protocol", ["tcp", "udp", "sctp"])
@pytest.mark.parametrize("address", ["10.0.0.1", "fd00::1"])
def test_no_service_changes_a_setting(monkeypatch, protocol, address):
    defaults = Settings()
    # Such as wheelgraph-cache: a Service for each way in which a setting's name can begin.
    beginnings = {
        name[: end.start()] for name in Settings.model_fields for end in re.finditer("_|$", name)
    }
    for service in ["wheelgraph", *(f"wheelgraph-{each}" for each in beginnings)]:
        for name, value in link_variables(service, address, 80, protocol).items():
            monkeypatch.setenv(name, value)
    assert Settings() == defaults


def test_a_port_that_is_given_in_another_way_holds(monkeypatch, tmp_path):
    monkeypatch.setenv("WHEELGRAPH_PORT", "tcp://10.0.0.1:80")
    assert Settings(port=1).port == 1
    assert Settings(secrets_dir=mount_secrets(tmp_path, WHEELGRAPH_PORT="2")).port == 2
    monkeypatch.setenv("WHEELGRAPH_PORT", "3")
    assert Settings().port == 3


@pytest.mark.parametrize(
    ("flags", "variable", "named"),
    [
        (["--port", "tcp://10.0.0.1:80"], "tcp://10.0.0.1:80", "--port"),
        ([], "http://10.0.0.1:80", "WHEELGRAPH_PORT (--port)"),
    ],
)
def test_another_port_that_is_no_number_is_an_error(source_flags, flags, variable, named):
    done = run_command("serve", *flags, *source_flags, env={"WHEELGRAPH_PORT": variable})
    assert done.returncode == 2
    assert done.stderr.startswith(f"wheelgraph serve: {named}: ")
