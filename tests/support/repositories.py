"""Stand-ins for what ecosyste.ms knows about repositories: their facts and their releases."""

import re
from urllib.parse import parse_qsl, quote, urlsplit

from tests.support.standin import NOT_FOUND, Resource, StandIn, json_resource

HOST = "code.example"


def check(name, score):
    documentation = {"short": f"About {name}.", "url": "https://scorecard.example/checks"}
    rest = {"details": None, "documentation": documentation}
    return {"name": name, "score": score, "reason": f"{name} got {score}", **rest}


def facts(path="acme/lib", host=HOST, **changes):
    """A package's `repo_metadata`."""
    checks = [check("Maintained", 10), check("Packaging", -1)]
    return {
        "full_name": path,
        "html_url": f"https://{host}/{path}",
        "host": {"name": host, "url": f"https://{host}", "kind": "github"},
        "previous_names": [],
        "archived": False,
        "stargazers_count": 120,
        "open_issues_count": 7,
        "pushed_at": "2026-02-01T10:00:00.000Z",
        "last_synced_at": "2026-02-20T08:00:00.000Z",
        "releases_url": "https://elsewhere.example/releases",
        "scorecard": {
            "data": {"date": "2025-11-03", "score": 6.5, "checks": checks},
            "last_synced_at": "2025-11-09T05:00:00.000Z",
        },
        "tags": [{"name": f"v0.{n}", "sha": "0" * 40, "kind": "tag"} for n in range(2)],
    } | changes


def notes(tag, date="2024-01-01T00:10:00.000Z", **changes):
    """One of a repository's releases."""
    return {
        "name": tag,
        "tag_name": tag,
        "body": f"Notes of {tag}",
        "draft": False,
        "prerelease": False,
        "published_at": date,
        "author": "ann",
        "assets": [{"name": "lib.zip", "size": 9, "uploader": {"login": "ann"}}],
        "html_url": f"https://{HOST}/acme/lib/releases/tag/{tag}",
    } | changes


class PackageService(StandIn):
    """The records of single packages."""

    def __init__(self):
        super().__init__()
        self._records = {}
        self.fallback = lambda request: self._records.get(request.path.split("/")[-1], NOT_FOUND)

    def publish(self, name, repo_metadata):
        record = {"name": name, "dependent_packages_count": 3, "repo_metadata": repo_metadata}
        self._records[name] = json_resource(record)


class RepositoryService(StandIn):
    """`redirects` maps former paths to present ones. As in the service, they lose the query."""

    def __init__(self):
        super().__init__()
        self.fallback = self._answer
        self.redirects = {}
        self._releases = {}

    def publish(self, *releases, path="acme/lib", host=HOST):
        # The service's database puts those with no date first.
        listed = sorted(releases, key=lambda each: each["published_at"] or "9", reverse=True)
        self._releases[host, path.lower()] = listed

    def _answer(self, request):
        url = urlsplit(request.path)
        route = re.fullmatch(r"/api/v1/hosts/([^/]+)/repositories/(.+)/releases", url.path)
        host, path = route[1], route[2].lower()
        if present := self.redirects.get(path):
            target = f"/api/v1/hosts/{host}/repositories/{quote(present, safe='')}/releases"
            return Resource(status=301, headers={"location": target})
        if (listed := self._releases.get((host, path))) is None:
            return NOT_FOUND
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 100)), 1000), int(query.get("page", 1))
        return json_resource(listed[size * (page - 1) : size * page])
