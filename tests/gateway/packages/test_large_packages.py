"""Filters finish on a cold package, however often they must let other requests run."""

import pytest

from tests.support.indexes import build, built_wheel, release, wheel
from wheelgraph.runtime import scheduler

PI = "compatibleWith: {preset: RPI_BOOKWORM_ARMV7}"


@pytest.mark.parametrize(("releases", "files"), [(2000, 10), (250, 40)])
def test_every_filter(start, pypi, piwheels, monkeypatch, releases, files):
    # A loop that lost its place at each pause would then get nowhere, on any machine.
    monkeypatch.setattr(scheduler, "TIME_SLICE", 0.0005)
    wheels = [wheel(f"cp3{number}-none-win_amd64") for number in range(files)]
    described = {f"1.{minor}": release(*wheels, yanked=minor == 5) for minor in range(releases)}
    described["1.7"] = release(*wheels, date="2025-06-01T00:00:00Z")
    pypi.publish("big", described | {"2.0rc1": release(*wheels)})
    piwheels.publish("big", {"1.1": build(built_wheel("cp311-cp311-linux_armv7l"))})
    gateway = start(cache_size=0)
    assert gateway.package("big", f"latestRelease({PI}) {{ version }}") == {
        "latestRelease": {"version": "1.1"}
    }
    for arguments, count, first in [
        (PI, 1, "1.1"),
        ("includeYanked: false", releases, "2.0rc1"),
        ('includePrereleases: false, specifier: ">=1.10"', releases - 10, f"1.{releases - 1}"),
        ('publishedAfter: "2025-01-01"', 1, "1.7"),
        ("orderBy: PUBLISHED_DESC", releases + 1, "1.7"),
    ]:
        fields = f"releases(first: 1, {arguments}) {{ totalCount nodes {{ version }} }}"
        assert gateway.package("big", fields)["releases"] == {
            "totalCount": count,
            "nodes": [{"version": first}],
        }
