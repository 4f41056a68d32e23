"""The benchmark's packages, and a process that serves them as both sources.

`sample-N` is the sample snapshot's onnxruntime-gpu: 24 releases and 150 files.
`sized-R-F-N` has R releases of F files, each file as verbose as on PyPI.
`prose-md-K-N` and `prose-rst-K-N` have a description of K kilobytes.
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.support.indexes import sha256
from tests.support.standin import NOT_FOUND, Resource, StandIn

ROOT = Path(__file__).parents[1]
HUGE = "sized-1870-10"


@cache
def sample_document():
    path = ROOT / "examples/snapshot/pypi/onnxruntime-gpu/project.json"
    return json.loads(path.read_text())["json"]


def _file(version, number):
    filename = f"sized-{version}-cp3{number}-cp3{number}-manylinux_2_17_x86_64.whl"
    digest = sha256(filename)
    return {
        "comment_text": "",
        "digests": {"blake2b_256": digest[::-1], "md5": digest[:32], "sha256": digest},
        "downloads": -1,
        "filename": filename,
        "has_sig": False,
        "md5_digest": digest[:32],
        "packagetype": "bdist_wheel",
        "python_version": f"cp3{number}",
        "requires_python": ">=3.9",
        "size": 1_000_000 + number,
        "upload_time": "2024-03-04T05:06:07",
        "upload_time_iso_8601": "2024-03-04T05:06:07.123456Z",
        "url": f"https://files.pypi.example/packages/{digest[:4]}/{digest[4:]}/{filename}",
        "yanked": False,
        "yanked_reason": None,
    }


_PROSE = {
    "md": "## Part {n}\n\nSome *words* and [a link](https://x.example/{n}).\n\n```python\nf({n})\n```\n\n",
    "rst": "Part {n}\n============\n\nSome *words* and ``code`` for it.\n\n- one\n- two\n\n",
}


@cache
def project_body(shape):
    kind, *sizes = shape.split("-")
    if kind == "sample":
        document = sample_document()
    elif kind == "prose":
        markup, length = sizes[0], int(sizes[1]) * 1000
        text = "".join(_PROSE[markup].format(n=n) for n in range(length // len(_PROSE[markup])))
        media_type = {"md": "text/markdown", "rst": "text/x-rst"}[markup]
        info = {"version": "1", "description": text, "description_content_type": media_type}
        document = {"info": info, "releases": {"1": []}}
    else:
        versions = [f"{n // 100}.{n // 10 % 10}.{n % 10}" for n in range(int(sizes[0]))]
        releases = {v: [_file(v, n) for n in range(int(sizes[1]))] for v in sorted(versions)}
        document = {"info": {"version": versions[-1], "summary": "Sized."}, "releases": releases}
    return json.dumps(document, separators=(",", ":")).encode()


@cache
def _resource(source, shape):
    if source == "pypi":
        return Resource(project_body(shape))
    if source == "project" and shape == "sample":
        skipped = {"released": "2020-01-02 03:04:05", "skip_reason": "binary only", "files": {}}
        releases = dict.fromkeys(sample_document()["releases"], skipped)
        return Resource(json.dumps({"releases": releases}).encode())
    return NOT_FOUND


def answer(request):
    _, source, name, *_ = request.path.split("/")
    return _resource(source, name.rpartition("-")[0])


@contextmanager
def upstream(latency=0.0, *, compresses=False, module=__spec__.name):
    """Runs a module's stand-in, and gives the flags that aim a gateway at it."""
    command = [sys.executable, "-m", module, str(latency), str(int(compresses))]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        url = process.stdout.readline().strip()
        yield ["--pypi-url", url, "--piwheels-url", url]


if __name__ == "__main__":
    with StandIn() as server:
        server.fallback = answer
        server.latency, server.compresses = float(sys.argv[1]), sys.argv[2] == "1"
        print(server.url, flush=True)
        sys.stdin.read()
