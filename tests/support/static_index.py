"""An index of static HTML pages, as PyTorch's is, with no JSON and no `.metadata` files."""

from collections import defaultdict
from urllib.parse import quote

from tests.support.indexes import sha256
from tests.support.ranges import RangeHost, wheel_bytes
from tests.support.standin import Resource, StandIn


class StaticIndex(StandIn):
    """`missing` is the status that it gives for what it lacks. `index_url` is what pip takes."""

    def __init__(self, missing=404):
        super().__init__()
        self.index_url = f"{self.url}/whl/cpu"
        self.fallback = Resource(b"<Error/>", "application/xml", missing)
        self._links = defaultdict(list)

    def publish(self, name, version="1.0", *requirements, content=None, habit=None, **headers):
        """Adds a wheel, and gives its route."""
        content = content or wheel_bytes(name, version, *requirements, **headers)
        filename = f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
        self.routes[f"/whl/cpu/{filename}"] = host = RangeHost(content, habit)
        url = f"/whl/cpu/{quote(filename)}#sha256={sha256(content)}"
        self._links[name].append(f'<a href="{url}">{filename}</a><br/>')
        self.put_page(f"{name}/", f"<h1>Links for {name}</h1>{''.join(self._links[name])}")
        self.put_page("", "".join(f'<a href="{each}/">{each}</a><br/>' for each in self._links))
        return host

    def put_page(self, path, body):
        page = f"<!DOCTYPE html><html><body>{body}</body></html>"
        self.routes[f"/whl/cpu/{path}"] = Resource(page.encode(), "text/html")
