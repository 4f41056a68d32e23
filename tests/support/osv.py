"""A stand-in for OSV, and made-up records for it."""

import json

from tests.support.standin import StandIn, json_resource

QUERY = "/v1/query"


def affected(*events, name="lib", ecosystem="PyPI", kind="ECOSYSTEM", **fields):
    """An entry of a record's `affected`. Each event is a kind and a version, as in "fixed 1.2"."""
    ranges = [{"type": kind, "events": [dict([event.split(" ", 1)]) for event in events]}]
    return {"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges, **fields}


def record(advisory_id, *entries, rating=None, vectors=(), **fields):
    """An advisory. Without entries, it affects every version of `lib`."""
    return {
        "id": advisory_id,
        "affected": entries or [affected("introduced 0")],
        "severity": [{"type": "CVSS", "score": vector} for vector in vectors],
        "database_specific": {"severity": rating},
        **fields,
    }


class Osv(StandIn):
    def __init__(self):
        super().__init__()
        self._pages = {}
        self.routes[QUERY] = self._answer

    @property
    def names(self):
        """The package that each request asked about."""
        return [json.loads(request.body)["package"]["name"] for request in self.requests]

    def publish(self, name, *records):
        self.publish_pages(name, records)

    def publish_pages(self, name, *pages):
        self._pages[name] = pages

    def _answer(self, request):
        query = json.loads(request.body)
        assert (request.method, query["package"]["ecosystem"]) == ("POST", "PyPI")
        pages = self._pages.get(query["package"]["name"], [[]])
        number = int(query.get("page_token", 0))
        page = {"vulns": pages[number]} if pages[number] else {}
        if number + 1 < len(pages):
            page["next_page_token"] = str(number + 1)
        return json_resource(page)
