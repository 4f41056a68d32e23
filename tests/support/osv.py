"""A stand-in for OSV, and made-up records for it."""

import json

from tests.support.standin import NOT_FOUND, Resource, StandIn, json_resource

QUERY, BATCH = "/v1/query", "/v1/querybatch"
BY_ID = "/v1/vulns/"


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
        self.routes[QUERY] = lambda request: json_resource(self._page(json.loads(request.body)))
        self.routes[BATCH] = self._answer_batch
        self.fallback = self._answer_id
        self._records = {}

    @property
    def names(self):
        """The package of each query that came alone."""
        return [json.loads(r.body)["package"]["name"] for r in self.requests if r.path == QUERY]

    @property
    def batches(self):
        """The packages of each batch."""
        bodies = (json.loads(each.body) for each in self.requests if each.path == BATCH)
        return [[query["package"]["name"] for query in body["queries"]] for body in bodies]

    def publish(self, name, *records):
        self.publish_pages(name, records)

    def publish_pages(self, name, *pages):
        self._pages[name] = pages
        self.publish_by_id(*(each for page in pages for each in page if isinstance(each, dict)))

    def publish_by_id(self, *records):
        """Records that no query by package gives, as is so with those that are withdrawn."""
        self._records |= {each["id"]: each for each in records if "id" in each}

    @property
    def ids(self):
        return [path.removeprefix(BY_ID) for path in self.paths if path.startswith(BY_ID)]

    def _answer_id(self, request):
        if not request.path.startswith(BY_ID):
            return NOT_FOUND
        wanted = request.path.removeprefix(BY_ID)
        # OSV works out each record's aliases from all the records that lead to it.
        group, size = {wanted}, 0
        while size < len(group):
            size = len(group)
            for each in self._records.values():
                names = {each["id"], *each.get("aliases", ())}
                group |= names if names & group else set()
        aliases = sorted(group - {wanted})
        if wanted in self._records:
            return json_resource(self._records[wanted] | {"aliases": aliases})
        others = f", but the following aliases were: {' '.join(aliases)}" if aliases else ""
        error = {"code": 5, "message": f"Vulnerability not found{others}"}
        return Resource(json.dumps(error).encode(), status=404)

    def _answer_batch(self, request):
        if len(queries := json.loads(request.body)["queries"]) > 1000:
            return Resource(b'{"code": 3, "message": "Too many queries."}', status=400)
        results = [*map(self._page, queries)]
        for page in (page for page in results if "vulns" in page):
            page["vulns"] = [{"id": each["id"]} for each in page["vulns"]]
        return json_resource({"results": results})

    def _page(self, query):
        assert query["package"]["ecosystem"] == "PyPI"
        pages = self._pages.get(query["package"]["name"], [[]])
        number = int(query.get("page_token", 0))
        page = {"vulns": pages[number]} if pages[number] else {}
        if number + 1 < len(pages):
            page["next_page_token"] = str(number + 1)
        return page
