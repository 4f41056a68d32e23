"""Stand-ins that publish made-up packages in the forms that PyPI and piwheels use."""

import hashlib
from datetime import UTC, datetime
from email.utils import format_datetime
from xml.sax.saxutils import escape

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from tests.support.standin import Resource, StandIn, json_resource

SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"
FEED = "/rss/updates.xml"


def sha256(content):
    return hashlib.sha256(content if isinstance(content, bytes) else content.encode()).hexdigest()


def wheel(tags="py3-none-any", **fields):
    """A file for `release`. `metadata=` serves that text beside it; other fields go in as given."""
    return {
        "suffix": f"-{tags}.whl",
        "packagetype": "bdist_wheel",
        "python_version": "py3",
        **fields,
    }


def sdist(**fields):
    return {"suffix": ".tar.gz", "packagetype": "sdist", "python_version": "source", **fields}


def release(*files, date="2024-01-01T00:00:00Z", yanked=False, vulnerabilities=(), **info):
    """One pure wheel unless files are given; `files=[]` for none. `yanked` may be a reason."""
    listed = info.pop("files", files or [wheel()])
    return {
        "files": listed,
        "date": date,
        "yanked": yanked,
        "vulnerabilities": list(vulnerabilities),
        "info": info,
    }


def metadata_text(name, version, *requirements, **headers):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"{key.replace('_', '-').title()}: {value}" for key, value in headers.items()]
    return "\n".join(lines + [f"Requires-Dist: {each}" for each in requirements]) + "\n"


def feed_item(title, at=None, summary="A made-up release."):
    """An item for `PyPI.put_feed`. `title` is a name and a version; `at` defaults to now."""
    date = format_datetime(at or datetime.now(UTC), usegmt=True)
    fields = {"title": title, "description": summary, "pubDate": date}
    return "<item>{}</item>".format("".join(f"<{k}>{escape(v)}</{k}>" for k, v in fields.items()))


def _as_latest(item):
    version, described = item
    try:
        parsed = Version(version)
    except InvalidVersion:
        return (not described["yanked"], True, Version("0"))
    return (not described["yanked"], not parsed.is_prerelease, parsed)


def _stem(name, version):
    return f"{canonicalize_name(name).replace('-', '_')}-{version}"


class PyPI(StandIn):
    feed = ()

    def publish(self, name, releases=("1.0",), *, status="active", ownership=None, **info):
        """`releases` is versions, or maps them to `release(...)`. Returns the project document."""
        if not isinstance(releases, dict):
            releases = {version: release() for version in releases}
        slug = canonicalize_name(name)
        files = {
            version: [self._file(name, version, described, file) for file in described["files"]]
            for version, described in sorted(releases.items())
        }
        documents = {
            version: {
                "info": self._info(name, version, described) | info | described["info"],
                "last_serial": 1234,
                "urls": files[version],
                "vulnerabilities": described["vulnerabilities"],
                **({"ownership": ownership} if ownership else {}),
            }
            for version, described in releases.items()
        }
        for version, document in documents.items():
            self.routes[f"/pypi/{slug}/{version}/json"] = json_resource(document)
        project = documents[max(releases.items(), key=_as_latest)[0]] | {"releases": files}
        self.put(slug, project)
        self.put_simple(slug, files, status)
        return project

    def put(self, name, project):
        self.routes[f"/pypi/{name}/json"] = json_resource(project)

    def put_names(self, names):
        """Replaces the root of the Simple API."""
        root = {"meta": {"api-version": "1.4"}, "projects": [{"name": name} for name in names]}
        self.routes["/simple/"] = json_resource(root, SIMPLE_JSON)

    def put_feed(self, *items):
        """Replaces the feed of new releases. The newest item goes first."""
        self.feed = items
        text = f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'
        self.routes[FEED] = Resource(text.encode(), "text/xml")

    def announce(self, *titles):
        """Adds releases to the feed, the oldest first. Like PyPI's, it keeps 100."""
        self.put_feed(*[*map(feed_item, reversed(titles)), *self.feed][:100])

    def put_simple(self, name, files, status="active"):
        page = {
            "meta": {"api-version": "1.4", "_last-serial": 1234},
            "name": name,
            "project-status": {"status": status},
            "versions": [version for version, listed in files.items() if listed],
            "files": [
                {
                    "filename": file["filename"],
                    "url": file["url"],
                    "hashes": {"sha256": file["digests"]["sha256"]},
                    "requires-python": file["requires_python"],
                    "size": file["size"],
                    "upload-time": file["upload_time_iso_8601"],
                    "yanked": file["yanked_reason"] or file["yanked"],
                    "core-metadata": file["core-metadata"],
                    "provenance": file.get("provenance"),
                }
                for listed in files.values()
                for file in listed
            ],
        }
        self.routes[f"/simple/{name}/"] = json_resource(page, SIMPLE_JSON)

    def _info(self, name, version, described):
        yanked = described["yanked"]
        return {
            "name": name,
            "version": version,
            "summary": f"{name} {version} in a line",
            "description": "",
            "classifiers": [],
            "requires_dist": None,
            "requires_python": None,
            "package_url": f"https://pypi.example/project/{name}/",
            "release_url": f"https://pypi.example/project/{name}/{version}/",
            "yanked": bool(yanked),
            "yanked_reason": yanked if isinstance(yanked, str) else None,
        }

    def _file(self, name, version, described, given):
        given = dict(given)
        suffix = given.pop("suffix")
        filename = given.pop("filename", _stem(name, version) + suffix)
        metadata = given.pop("metadata", None)
        content = given.pop("content", None)
        path = f"/files/{filename}"
        if metadata is not None:
            self.routes[f"{path}.metadata"] = Resource(metadata.encode(), "text/plain")
        if content is not None:
            self.routes[path] = Resource(content, "application/octet-stream")
        yanked = described["yanked"]
        return {
            "filename": filename,
            "url": self.url + path,
            "size": len(content) if content else 1000,
            "digests": {"sha256": sha256(content or filename), "md5": sha256(filename)[:32]},
            "upload_time_iso_8601": given.pop("date", described["date"]),
            "requires_python": described["info"].get("requires_python"),
            "yanked": bool(yanked),
            "yanked_reason": yanked if isinstance(yanked, str) else None,
            "core-metadata": False if metadata is None else {"sha256": sha256(metadata)},
            **given,
        }


def build(*files, released="2026-01-02 03:04:05", **fields):
    """A version for `Piwheels.publish`: one pure wheel unless files are given, or `files=[]`."""
    return {"files": files or [built_wheel()], "released": released, **fields}


def built_wheel(tags="py3-none-any", **fields):
    return {"tags": tags, **fields}


class Piwheels(StandIn):
    def publish(self, name, releases=("1.0",), **fields):
        """`releases` is versions, or maps them to `build(...)`. Returns the project document."""
        if not isinstance(releases, dict):
            releases = {version: build() for version in releases}
        slug = canonicalize_name(name)
        project = {
            "package": slug,
            "summary": f"{name}, as piwheels copied it",
            "pypi_url": f"https://pypi.example/project/{slug}",
            "piwheels_url": f"https://piwheels.example/project/{slug}",
            "releases": {
                version: {"prerelease": False, "yanked": False, "skip_reason": ""}
                | described
                | {"files": dict(self._file(slug, version, file) for file in described["files"])}
                for version, described in releases.items()
            },
            **fields,
        }
        self.put(slug, project)
        return project

    def put(self, name, project):
        self.routes[f"/project/{name}/json/"] = json_resource(project)

    def _file(self, name, version, given):
        given = dict(given)
        tags = given.pop("tags")
        filename = f"{_stem(name, version)}-{tags}.whl"
        path = f"/simple/{name}/{filename}"
        if (metadata := given.pop("metadata", None)) is not None:
            self.routes[f"{path}.metadata"] = Resource(metadata.encode(), "text/plain")
        if (content := given.pop("content", None)) is not None:
            self.routes[path] = Resource(content, "application/octet-stream")
        return filename, {
            "file_url": path,
            "filehash": sha256(content or f"built {filename}"),
            "filesize": len(content) if content else 2000,
            "builder_abi": "cp311",
            "file_abi_tag": tags.split("-")[-2],
            "platform": tags.split("-")[-1],
            "requires_python": None,
            "apt_dependencies": [],
            "pip_dependencies": [],
            **given,
        }
