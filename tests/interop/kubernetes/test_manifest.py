"""The Kubernetes manifest fits the API's schema, and the server runs as it describes."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.interop.cache.servers import Valkey
from tests.soak import container as soak
from tests.support.gateways import COMMAND, Client, clean_environment, wait_for_search
from tests.support.secret_files import mount_secrets
from tests.support.service_links import link_variables
from wheelgraph import Settings

ROOT = Path(__file__).parents[3]
MANIFEST = ROOT / "examples/kubernetes/wheelgraph.yaml"
OPERATIONS = (ROOT / "docs/operations.md").read_text()
TOOLS = ROOT / ".tools/kubernetes/bin"
# The oldest that has a sleep before stopping by default, and the newest.
VERSIONS = ["1.30", "1.37"]
# The server takes its default port, so it needs an address that nothing else uses.
OWN_LOOPBACK = f"127.80.{os.getpid() // 250 % 250}.{os.getpid() % 250 + 1}"


def problems(manifest, version):
    """All that is said but for passes. An unknown kind is only a warning, with status 0."""
    command = [TOOLS / "kubernetes-validate", "--strict", "-k", version, manifest]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    assert len(re.findall("^(INFO|WARN|ERROR) ", said, re.M)) == len(objects(manifest))
    return [line for line in said.splitlines() if not line.startswith("INFO ")]


def objects(manifest=MANIFEST):
    """By kind and name. Only the tools' environment can read YAML."""
    program = "import json, sys, yaml; print(json.dumps([*yaml.safe_load_all(sys.stdin)]))"
    found = subprocess.check_output([TOOLS / "python", "-c", program], input=manifest.read_bytes())
    return {(each["kind"], each["metadata"]["name"]): each for each in json.loads(found)}


def pod_of(deployment):
    return objects()["Deployment", deployment]["spec"]["template"]["spec"]


def variables_of(container):
    return {each["name"]: each["value"] for each in container["env"]}


def port_of(container, name):
    return {each["name"]: each["containerPort"] for each in container["ports"]}[name]


@pytest.mark.parametrize("version", VERSIONS)
def test_it_fits_the_schema(version):
    assert problems(MANIFEST, version) == []


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("readOnlyRootFilesystem", "readOnlyRootFileSystem", "readOnlyRootFileSystem"),
        ("secretName", "secretname", "secretname"),
        ("replicas: 2", "replicas: two", "replicas"),
        ("kind: NetworkPolicy", "kind: NetworkPolcy", "NetworkPolcy"),
    ],
)
def test_a_slip_does_not(tmp_path, right, wrong, named):
    (changed := tmp_path / "changed.yaml").write_text(MANIFEST.read_text().replace(right, wrong, 1))
    [problem] = problems(changed, VERSIONS[-1])
    assert named in problem


@pytest.mark.parametrize("name", ["wheelgraph", "wheelgraph-cache"])
def test_a_service_leads_to_its_pods(name):
    service, deployment = (objects()[kind, name]["spec"] for kind in ("Service", "Deployment"))
    labels = deployment["template"]["metadata"]["labels"]
    assert service["selector"] == deployment["selector"]["matchLabels"] == labels
    [port], [container] = service["ports"], deployment["template"]["spec"]["containers"]
    assert port["targetPort"] in [each["name"] for each in container["ports"]]


def test_its_memory_is_as_the_soak_measures_and_the_docs_say():
    [container] = pod_of("wheelgraph")["containers"]
    assert container["resources"]["limits"]["memory"] == f"{soak.LIMIT}Mi"
    assert soak.SETTINGS.items() <= variables_of(container).items()
    assert "".join(f"{name}={value}\n" for name, value in soak.SETTINGS.items()) in OPERATIONS


def test_requests_can_finish_within_the_grace_period():
    [container] = (pod := pod_of("wheelgraph"))["containers"]
    left = (
        pod["terminationGracePeriodSeconds"] - container["lifecycle"]["preStop"]["sleep"]["seconds"]
    )
    assert left >= Settings().request_timeout + 10


def mount_volumes(pod, folder):
    """Makes the pod's volumes, with the secret that the docs create. Returns them by mount path."""
    secret, key = re.search(r"create secret generic (\S+).*?=(\w+)=", OPERATIONS, re.S).groups()
    for volume in pod["volumes"]:
        (folder / volume["name"]).mkdir()
        if volume.get("secret") == {"secretName": secret}:
            mount_secrets(folder / volume["name"], **{key: "sesame\n"})
    [container] = pod["containers"]
    return {each["mountPath"]: str(folder / each["name"]) for each in container["volumeMounts"]}


@contextmanager
def running(container, mounts, valkey, source_flags):
    """The container's command, with this machine's folders and addresses in place of the pod's."""
    env = dict(re.findall(r"\b(WHEELGRAPH_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))
    services = {name: each for (kind, name), each in objects().items() if kind == "Service"}
    ports = {name: each["spec"]["ports"][0]["port"] for name, each in services.items()}
    for name, port in ports.items():
        env |= link_variables(name, "127.0.0.1", port)
    env |= variables_of(container)
    cache = urlsplit(env["WHEELGRAPH_CACHE_URL"])
    assert ports[cache.hostname] == cache.port
    env |= {
        "WHEELGRAPH_CACHE_URL": cache._replace(netloc=f"127.0.0.1:{valkey.port}").geturl(),
        "WHEELGRAPH_CACHE_DIR": mounts[env["WHEELGRAPH_CACHE_DIR"]],
        "WHEELGRAPH_HOST": OWN_LOOPBACK,
        "TMPDIR": mounts["/tmp"],
    }
    command = [*COMMAND, *(mounts.get(word, word) for word in container["args"]), *source_flags]
    with subprocess.Popen(command, env=clean_environment(**env), stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline(), "the server did not start"
            client = Client(f"http://{OWN_LOOPBACK}:{port_of(container, 'http')}")
            with client.http:
                yield client
        finally:
            server.terminate()
    assert server.returncode == 0


def test_the_server_answers_as_the_pod_would_run_it(pypi, source_flags, tmp_path):
    pypi.publish("demo", summary="Found.")
    pypi.put_names(["demo"])
    [container] = (pod := pod_of("wheelgraph"))["containers"]
    [cache] = pod_of("wheelgraph-cache")["containers"]
    mounts = mount_volumes(pod, tmp_path)
    with (
        Valkey(*cache["args"][1:]) as valkey,
        running(container, mounts, valkey, source_flags) as gateway,
    ):
        for probe in (container[each]["httpGet"] for each in ("readinessProbe", "livenessProbe")):
            url = f"http://{OWN_LOOPBACK}:{port_of(container, probe['port'])}{probe['path']}"
            assert gateway.http.get(url).status_code == 200
        assert gateway.post({"query": "{ __typename }"}).status_code == 401

        gateway.http.headers["authorization"] = "Bearer sesame"
        assert gateway.package("demo", "summary") == {"summary": "Found."}
        search = '{ searchPackages(text: "demo") { nodes { name } } }'
        wait_for_search(lambda: gateway.data(search)["searchPackages"]["nodes"])
        wait_for_search(lambda: valkey.documents("demo"))

    assert [*Path(mounts["/cache"]).glob("search/*.sqlite3")]
    contact = variables_of(container)["WHEELGRAPH_CONTACT"]
    assert all(contact in request.headers["user-agent"] for request in pypi.requests)
