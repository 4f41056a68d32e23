"""An upgrade plan for people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wheelgraph.cli.shared.markup import Terminal
from wheelgraph.cli.shared.printing import Json
from wheelgraph.cli.shared.release_report import worst_first


class UpgradeReport:
    """The lines that describe a plan. `has_ratings` is false if OSV could not be asked for them."""

    def __init__(self, plan: Json, markup: Terminal, *, has_ratings: bool) -> None:
        self._plan, self._markup = plan, markup
        self._unrated = "not rated" if has_ratings else "severity unknown"

    def whole(self) -> Iterator[str]:
        changes, markup = self._plan["changes"], self._markup
        if changes:
            rows = [
                (each["name"], each["before"] or "", each["after"] or "", each["reason"].lower())
                for each in changes
            ]
            yield from (*markup.table([("Package", "From", "To", "Reason"), *rows]), "")
        yield from self._section("Changes", [line for e in changes for line in self._change(e)])
        yield from self._blockers()
        edits = [line for edit in self._plan["edits"] for line in _diff(edit)]
        yield from self._section("Edits", edits and markup.code("diff", edits))
        commands = self._plan["commands"]
        yield from self._section("Commands", commands and markup.code("sh", commands))
        yield from self._ending()

    def caveats(self) -> Iterator[str]:
        """What the pins alone do not tell."""
        yield from self._blockers()
        yield from self._ending()

    def _change(self, change: Json) -> list[str]:
        markup, release = self._markup, change["release"]
        details = self._by_severity(change["fixes"], "Fixes ")
        if release and (url := release["changelogUrl"] or release["package"]["changelogUrl"]):
            details.append(markup.link("Changelog", url))
        elif release and release["pypiUrl"]:
            details.append(markup.link("Release", release["pypiUrl"]))
        return markup.item(markup.text(_named(change)), details)

    def _blockers(self) -> list[str]:
        by_cause = defaultdict(list)
        for each in self._plan["blockers"]:
            by_cause[_named(each)].append(each["vulnerability"])
        lines = []
        for cause, found in by_cause.items():
            details = self._by_severity([*filter(None, found)], "Leaves ")
            lines += self._markup.item(self._markup.text(cause), details)
        return self._section("Still in the way", lines)

    def _by_severity(self, vulnerabilities: Sequence[Json], verb: str) -> list[str]:
        """A line for each severity, as one package can have dozens of advisories."""
        groups: defaultdict[str | None, list[str]] = defaultdict(list)
        for each in sorted(vulnerabilities, key=worst_first):
            shown = self._markup.advisory(each["advisoryId"], each["url"])
            groups["MALWARE" if each["isMalware"] else each["severity"]].append(shown)
        return [
            f"{verb}{len(ids)} ({(severity or self._unrated).lower()}): {', '.join(ids)}"
            for severity, ids in groups.items()
        ]

    def _ending(self) -> Iterator[str]:
        installed, markup = self._plan["installPlan"], self._markup
        unbuilt = [
            "{packageName} {version}".format_map(entry["release"])
            for entry in installed["entries"]
            if entry["needsBuild"]
        ]
        reasons = tuple(each["reason"] for each in installed["skipped"])
        for title, texts in (
            ("Notes", [note for note in installed["notes"] if not note.endswith(reasons)]),
            ("Skipped", map(_skipped, installed["skipped"])),
            (
                "To be built from source there (--prefer-supported avoids that where it can)",
                unbuilt,
            ),
        ):
            lines = [line for text in texts for line in markup.item(markup.text(text))]
            yield from self._section(title, lines)
        yield markup.text(self._plan["summary"])

    def _section(self, title: str, lines: list[str]) -> list[str]:
        return [*self._markup.heading(title), *lines, ""] if lines else []


def _named(about: Json) -> str:
    """The explanation of a change or a blocker, beginning with its package's name."""
    name, text = about["name"], about["explanation"]
    return str(text) if text.startswith(f"{name} ") else f"{name}: {text}"


def _diff(edit: Json) -> Iterator[str]:
    yield f"{edit['path']}, " + (f"line {edit['line']}:" if edit["line"] else "at the end:")
    for sign, side in (("-", "before"), ("+", "after")):
        yield from (f"{sign} {line}" for line in edit[side].splitlines())


def _skipped(skipped: Json) -> str:
    place = ", line ".join(str(each) for each in (skipped["path"], skipped["line"]) if each)
    accepted = ", accepted" if skipped["isAccepted"] and skipped["mayInstall"] else ""
    reason = skipped["reason"].removesuffix(".")
    return f"{place and f'{place}: '}{skipped['text']} ({reason}){accepted}"
