"""Wheels, and hosts that serve them by ranges, rightly and in the ways that real ones get wrong."""

import io
import random
import zipfile

from tests.support.indexes import metadata_text
from tests.support.standin import Resource

BINARY = "application/octet-stream"


def wheel_bytes(name, version, *requirements, members=(), padding=0, **headers):
    """A real wheel. `padding` is the size of a member that does not compress."""
    module = name.replace("-", "_")
    about = f"{module}-{version}.dist-info"
    files = {
        f"{module}/__init__.py": "",
        **({f"{module}/data.bin": random.Random(0).randbytes(padding)} if padding else {}),
        **dict(members),
    }
    files.setdefault(f"{about}/METADATA", metadata_text(name, version, *requirements, **headers))
    files[f"{about}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for path, content in files.items():
            packed.writestr(zipfile.ZipInfo(path), content)
    return archive.getvalue()


class RangeHost:
    """A route for one file. `sent` counts the bytes of the parts that it has served."""

    def __init__(self, content, habit=None):
        self.content, self.habit, self.sent = content, habit, 0

    def __call__(self, request):
        size, habit = len(self.content), self.habit
        first, _, last = request.headers.get("range", "").removeprefix("bytes=").partition("-")
        is_suffix = not first
        is_too_long = is_suffix and bool(last) and int(last) > size
        if not last or habit == "ignores ranges" or (is_too_long and habit == "200 if too long"):
            return Resource(self.content, BINARY)
        if is_suffix and habit == "refuses suffixes":
            return Resource(status=501)
        if is_suffix and habit != "reads a suffix as a prefix":
            start, end = max(size - int(last), 0), size
        else:
            start, end = int(first or 0), min(int(last) + 1, size)
        if start >= size or (is_too_long and habit == "416 if too long"):
            return Resource(status=416, headers={"content-range": f"bytes */{size}"})
        stated = {
            "omits Content-Range": {},
            "garbles Content-Range": {"content-range": f"{start} to {end}"},
        }.get(habit, {"content-range": f"bytes {start}-{end - 1}/{size}"})
        part = self.content if habit == "206 with everything" else self.content[start:end]
        self.sent += len(part)
        return Resource(part, BINARY, 206, stated)
