"""A process that serves any number of packages, whose names say what they are like."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.support.costly import slow_description
from tests.support.indexes import PyPI, release, wheel
from tests.support.standin import NOT_FOUND, Resource

_MARK = "serial-number"
_README = "## Usage\n\nSome *words* and [a link](https://x.example/).\n\n```python\nf(1)\n```\n\n"


@contextmanager
def endless_index():
    """Gives the flags that aim a gateway at it."""
    command = [sys.executable, "-m", __spec__.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        url = run.stdout.readline().strip()
        yield ["--pypi-url", url, "--piwheels-url", url]


def _serve():
    with PyPI() as index:
        wheels = [wheel(f"cp3{number}-none-any") for number in range(10)]
        shapes = {
            "small": index.publish("small", requires_dist=[]),
            "large": index.publish("large", {f"1.{n}": release(*wheels) for n in range(50)}),
            "wordy": index.publish("wordy", description="word " * 100_000),
            "readme": index.publish(
                "readme", description=_MARK + _README * 60, description_content_type="text/markdown"
            ),
            "essay": index.publish("essay", description=slow_description(1_800_000, _MARK)),
        }
        bodies = {shape: json.dumps(document).encode() for shape, document in shapes.items()}

        def answer(request):
            index.forget_requests()
            _, root, name, *_ = request.path.split("/")
            body = bodies.get(name.partition("-")[0]) if root == "pypi" else None
            return Resource(body.replace(_MARK.encode(), name.encode())) if body else NOT_FOUND

        index.fallback, index.latency = answer, 0.02
        print(index.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve()
