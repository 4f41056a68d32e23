"""Two ways to build the image and run it, on a read-only root and with only a loopback network.

Each yields a function that runs a command beside the server, and the image's configuration.
"""

import json
import shutil
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
SNAPSHOT = f"--volume={ROOT / 'examples/snapshot'}:/snapshot:ro"
ARGUMENTS = ["--snapshot", "/snapshot"]
STAND_IN_ENVIRONMENT = [
    "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "--env=PIP_CERT=/etc/host-certificates.crt",
    "--env=NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt",
]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def step(*command):
    subprocess.run(command, check=True)


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def has_docker():
    return bool(shutil.which("docker")) and run("docker", "info").returncode == 0


@contextmanager
def docker():
    name = f"wheelgraph-test-{uuid.uuid4().hex}"
    step("docker", "build", "--tag", name, ROOT)
    try:
        config = json.loads(output("docker", "image", "inspect", name))[0]["Config"]
        flags = ["--detach", "--name", name, "--read-only", "--network=none", SNAPSHOT]
        step("docker", "run", *flags, name, *config["Cmd"], *ARGUMENTS)
        yield lambda *command: run("docker", "exec", name, *command), config
    finally:
        run("docker", "container", "rm", "--force", "--volumes", name)
        run("docker", "image", "rm", name)


@contextmanager
def buildah():
    with TemporaryDirectory(prefix="wheelgraph-image-") as folder, ExitStack() as stack:
        tool = ["buildah", f"--root={folder}/store", f"--runroot={folder}/run"]
        tool += ["--storage-driver=vfs"]
        container = _build_on_stand_in(tool, f"{folder}/base")
        config = json.loads(output(*tool, "inspect", container))["Docker"]["config"]
        in_container = [*tool, "run", "--isolation=chroot", SNAPSHOT, container, "--"]

        # buildah can neither make a root read-only nor isolate a chroot's network, so it runs in
        # namespaces that are set up that way.
        root = output(*tool, "mount", container)
        enter = stack.enter_context(_namespaces())
        step(*enter, "ip", "link", "set", "lo", "up")
        # buildah needs its mount points, and writes in /run, where the image's user cannot.
        Path(root, "snapshot").mkdir(exist_ok=True)
        Path(root, "etc/hosts").touch()
        step(*enter, "mount", "--bind", "-o", "ro", root, root)
        step(*enter, "mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", f"{root}/run")
        step(*enter, *in_container, "true")

        command = [*config["Entrypoint"], *config["Cmd"], *ARGUMENTS]
        server = subprocess.Popen([*enter, *in_container, *command])
        try:
            yield lambda *command: run(*enter, *in_container, *command), config
        finally:
            server.terminate()
            server.wait(60)


def _build_on_stand_in(tool, folder):
    """Builds the Dockerfile, and returns the name of a container made from the image."""
    step("bash", ROOT / "tests/image/stand_in_base.sh", folder)
    base = output(*tool, "from", "scratch")
    step(*tool, "add", base, folder, "/")
    step(*tool, "config", *STAND_IN_ENVIRONMENT, base)
    step(*tool, "commit", "--rm", base, "localhost/base")
    # Only Docker's format keeps HEALTHCHECK.
    flags = ["--isolation=chroot", "--pull-never", "--format=docker", "--tag=localhost/wheelgraph"]
    step(*tool, "build", *flags, "--build-arg=BASE=localhost/base", ROOT)
    return output(*tool, "from", "--pull-never", "localhost/wheelgraph")


@contextmanager
def _namespaces():
    """Yields the words that run a command in new mount and network namespaces."""
    command = ["unshare", "--mount", "--net", "sh", "-c", "echo ready; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield ["nsenter", f"--target={holder.pid}", "--mount", "--net"]
