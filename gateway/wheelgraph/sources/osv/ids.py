"""OSV's advisories by id."""

from urllib.parse import quote

import msgspec

from wheelgraph.sources.base import DocumentKind
from wheelgraph.sources.osv.records import packages_in, read_record
from wheelgraph.sources.values import decode_json, label, mapping, text, texts
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import ADVISORY
from wheelgraph_schema.model.advisories import AdvisoryKey, read_advisory_id
from wheelgraph_schema.model.osv import OsvEntry

_NOT_FOUND = 5  # gRPC's status code.


class IdQuery(DocumentKind[AdvisoryKey, OsvEntry]):
    """The record with one id. For an id that is only an alias, it has the ids of the others."""

    document = ADVISORY

    async def fetch(self, key: AdvisoryKey, send: Send) -> FetchResult:
        # OSV's ids are case-sensitive. Most are in capitals, but in GitHub's only the prefix is.
        prefix, dash, rest = key.partition("-")
        for spelling in dict.fromkeys([prefix.upper() + dash + rest, key.upper()]):
            url = f"{self.source.url}/v1/vulns/{quote(spelling)}"
            if (result := await send(Request(url, reads_404=True))).status != 404:
                return result
            if aliases := _aliases_in(result.body):
                body = msgspec.json.encode({"id": spelling, "aliases": aliases})
                return FetchResult(200, result.url, body, "application/json")
        return FetchResult(404, result.url)

    def parse(self, key: AdvisoryKey, result: FetchResult) -> OsvEntry:
        entry = mapping(decode_json(result.body))
        if (advisory_id := label(entry.get("id"))) is None:
            raise FetchError(NOT_THE_DOCUMENT)
        records = filter(None, (read_record(name, entry) for name in packages_in(entry)))
        return OsvEntry(advisory_id, texts(entry.get("aliases")) or (), tuple(records))


def _aliases_in(body: bytes) -> list[str]:
    """The ids that follow a colon in the message of OSV's 404."""
    try:
        error = mapping(decode_json(body))
    except FetchError:
        error = {}
    if error.get("code") != _NOT_FOUND:
        raise FetchError("it has no /v1/vulns at the address that --osv-url gives")
    words = (text(error.get("message")) or "").partition(":")[2].split()
    return [alias for word in words if read_advisory_id(alias := word.strip(",."))]
