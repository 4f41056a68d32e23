"""Packages whose documents vary in size as PyPI's do, and a process that serves them.

`real-N` is one of `SHAPES` documents. `/most-requests` says how often any document was asked for.
"""

import json
import random
import statistics
import sys
from collections import Counter

from tests.support.standin import Resource, StandIn, json_resource

SHAPES = 200
AVERAGE_SIZE = 190_000
# The sizes of 71 real project documents, in kilobytes, at every twentieth of their number.
_QUANTILES = (
    1, 7, 10, 13, 17, 20, 25, 34, 43, 59, 72, 90, 114, 124, 150, 213, 267, 450, 510, 756, 1760
)  # fmt: skip
_BYTES_PER_FILE = 740


def document_sizes(count, average):
    steps = len(_QUANTILES) - 1
    places = (divmod((n + 0.5) / count * steps, 1) for n in range(count))
    sizes = [_QUANTILES[int(i)] ** (1 - f) * _QUANTILES[int(i) + 1] ** f for i, f in places]
    random.Random(1).shuffle(sizes)
    return [size * average / statistics.mean(sizes) for size in sizes]


def _file(draw, root, name, version, number):
    filename = f"{name}-{version}-cp3{number}-cp3{number}-manylinux_2_17_x86_64.whl"
    blake, md5, sha = (draw.randbytes(length).hex() for length in (32, 16, 32))
    time = "20{}-0{}-{}T{}:{}:{}".format(
        *(
            draw.randint(*ends)
            for ends in ((10, 26), (1, 9), (10, 28), (10, 23), (10, 59), (10, 59))
        )
    )
    return {
        "comment_text": "",
        "digests": {"blake2b_256": blake, "md5": md5, "sha256": sha},
        "downloads": -1,
        "filename": filename,
        "has_sig": False,
        "md5_digest": md5,
        "packagetype": "bdist_wheel",
        "python_version": f"cp3{number}",
        "requires_python": ">=3.9",
        "size": draw.randrange(10**7),
        "upload_time": time,
        "upload_time_iso_8601": f"{time}.{draw.randrange(10**6):06}Z",
        "url": f"{root}/packages/{blake[:2]}/{blake[2:4]}/{blake[4:]}/{filename}",
        "yanked": False,
        "yanked_reason": None,
    }


def project_document(draw, root, name, size):
    """PyPI's document for a package, of about this size."""
    prose = " ".join(draw.randbytes(3).hex() for _ in range(int(min(size / 4, 7000) / 7)))
    files = max(round((size - len(prose)) / _BYTES_PER_FILE), 1)
    width = min(max(round(files**0.5 / 5), 1), 20)
    versions = [f"{n // 100}.{n // 10 % 10}.{n % 10}" for n in range(max(files // width - 1, 1))]
    releases = {v: [_file(draw, root, name, v, n) for n in range(width)] for v in sorted(versions)}
    info = {
        "version": versions[-1],
        "summary": "Sized as on PyPI.",
        "description": prose,
        "classifiers": [f"Topic :: Made Up :: {n}" for n in range(12)],
        "requires_dist": [f"lib{n}>=1" + '; extra == "dev"' * (n % 2) for n in range(10)],
    }
    return {"info": info, "releases": releases, "urls": releases[versions[-1]]}


def compact_resource(document, content_type="application/json"):
    return Resource(json.dumps(document, separators=(",", ":")).encode(), content_type)


def _documents(root, size):
    """PyPI's document of about this size, and piwheels' with a wheel for each release."""
    draw = random.Random(size)
    project = project_document(draw, root, "real", size)
    builds = {
        version: {
            "released": "2020-01-02 03:04:05",
            "files": {
                f"real-{version}-cp311-cp311-linux_armv7l.whl": {
                    "filehash": draw.randbytes(32).hex(),
                    "filesize": draw.randrange(10**7),
                }
            },
        }
        for version in project["releases"]
    }
    return {"pypi": compact_resource(project), "project": json_resource({"releases": builds})}


def _serve(server):
    documents = [_documents(server.url, size) for size in document_sizes(SHAPES, AVERAGE_SIZE)]

    def find(request):
        _, source, name, *_ = request.path.split("/")
        return documents[int(name.rpartition("-")[2]) % SHAPES][source]

    def count(_request):
        counts = Counter(server.paths[:-1])
        server.forget_requests()
        average = statistics.mean(len(each["pypi"].body) for each in documents)
        return json_resource([max(counts.values(), default=0), counts.total(), average])

    server.fallback, server.routes["/most-requests"] = find, count
    print(server.url, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    with StandIn() as stand_in:
        _serve(stand_in)
