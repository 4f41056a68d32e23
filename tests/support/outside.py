"""Stand-ins for the sources that are not indexes: the ranking, pypistats and ecosyste.ms."""

import re
from collections import Counter, defaultdict
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import msgspec

from tests.support.standin import NOT_FOUND, Resource, StandIn, json_resource


class Ranking(StandIn):
    @property
    def file_url(self):
        return f"{self.url}/top.json"

    def publish(self, downloads):
        """`downloads` maps names to counts."""
        rows = [{"project": name, "download_count": count} for name, count in downloads.items()]
        self.routes["/top.json"] = json_resource({"last_update": "2026-03-01", "rows": rows})


def rows(category, **counts):
    """Rows for `Pypistats.publish`. A keyword such as `d0302` is a day in 2026."""
    return [
        {"category": category, "date": f"2026-{day[1:3]}-{day[3:]}", "downloads": count}
        for day, count in counts.items()
    ]


class Pypistats(StandIn):
    def __init__(self):
        super().__init__()
        self.fallback = self._unknown

    def publish(self, name, recent=(1, 7, 30), daily=None, pythons=None, systems=None):
        data = {
            "recent": dict(zip(["last_day", "last_week", "last_month"], recent, strict=True)),
            "overall?mirrors=false": daily or rows("without_mirrors", d0301=1),
            "python_minor": pythons or rows("3.12", d0301=1),
            "system": systems or rows("Linux", d0301=1),
        }
        for route, value in data.items():
            self.routes[f"/api/packages/{name}/{route}"] = json_resource({"data": value})

    def _unknown(self, request):
        is_lenient = request.path.endswith(("/python_minor", "/system"))
        return json_resource({"data": []}) if is_lenient else NOT_FOUND


@cache
def _git_tag(number):
    """A tag as ecosyste.ms lists it, which takes about 600 bytes."""
    name, repository = f"v1.{number // 10}.{number % 10}", "made-up-owner/made-up-project"
    route = f"https://repos.example/api/v1/hosts/Forge/repositories/{repository}/tags/{name}"
    return {
        "name": name,
        "sha": f"{number:040x}",
        "kind": "tag",
        "published_at": "2026-03-01T00:00:00.000Z",
        "download_url": f"https://forge.example/{repository}/tar.gz/{name}",
        "html_url": f"https://forge.example/{repository}/releases/tag/{name}",
        "dependencies_parsed_at": None,
        "dependency_job_id": None,
        "purl": f"pkg:generic/{repository}@{name}",
        "tag_url": route,
        "manifests_url": f"{route}/manifests",
    }


class Ecosystems(StandIn):
    def __init__(self):
        super().__init__()
        self.fallback = self._answer
        self._records = {}
        self._dependents = defaultdict(list)
        self._former_dependents = Counter()

    @property
    def pages(self):
        """The number of each page of all packages that was asked for."""
        return [int(found[1]) for path in self.paths if (found := re.search(r"&page=(\d+)", path))]

    def publish(
        self,
        name,
        description=None,
        *,
        keywords=(),
        downloads=0,
        needs=(),
        once_needed=(),
        tags=0,
        repository=None,
    ):
        """`tags` is the number of Git tags, of which the real service lists up to 1,000."""
        self._records[name] = record = {
            "id": len(self._records) + 1,
            "name": name,
            "ecosystem": "pypi",
            "description": description,
            "keywords_array": list(keywords),
            "repo_metadata": {"tags": [*map(_git_tag, range(tags))]} if tags else repository,
            "downloads": downloads,
            "downloads_period": "last-month",
            "advisories": [],
            "maintainers": [],
        }
        for needed in needs:
            self._dependents[needed].append(record)
        self._former_dependents.update(once_needed)

    def _answer(self, request):
        url = urlsplit(request.path)
        route = re.fullmatch(
            r"/api/v1/registries/[^/]+/packages(?:/([^/]+)(/dependent_packages)?)?", url.path
        )
        if route is None or route[1] not in (None, *self._records):
            return NOT_FOUND
        name, wants_dependents = route.groups()
        if name and not wants_dependents:
            count = len(self._dependents[name]) + self._former_dependents[name]
            return json_resource(self._records[name] | {"dependent_packages_count": count})
        listed = self._dependents[name] if name else self._records.values()
        query = dict(parse_qsl(url.query))
        if (query.get("sort"), query.get("order")) == ("downloads", "desc"):
            listed = sorted(listed, key=lambda record: -record["downloads"])
        size, page = min(int(query.get("per_page", 100)), 1000), int(query.get("page", 1))
        return Resource(msgspec.json.encode(list(listed)[size * (page - 1) : size * page]))
