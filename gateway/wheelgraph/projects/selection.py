"""Tells a client that knows the names of a folder's files which of them to send."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from wheelgraph.projects.files import Files
from wheelgraph.projects.formats import parse_file
from wheelgraph.projects.items import UnreadableFileError
from wheelgraph.projects.layout import files_of, files_to_read, missing_includes
from wheelgraph.projects.paths import key_of, matching_paths, name_of
from wheelgraph.projects.policy import policy_files
from wheelgraph.projects.pyproject import PYPROJECT
from wheelgraph.projects.tool_settings import SETTINGS_FILES
from wheelgraph_schema.model.projects import ProjectRequest

# An empty one would lead on to a setup.py, and to the workspace, settings and policy above it.
_SELF_CONTAINED_PYPROJECT = (
    "project.dependencies = []\ntool.uv.workspace = {}\ntool.wheelgraph = {}"
)


class _ClientFiles(Files):
    """The files that a client has. `needed` has those that were read but have not been sent.

    Such a file reads as one that refers to no other, so that one round can ask for many.
    """

    def __init__(self, request: ProjectRequest, available: Sequence[str], most_items: int) -> None:
        texts = {key_of(path): text for path, text in request.files}
        super().__init__(texts, partial(parse_file, most_items=most_items))
        self._spellings = {key_of(path): path for path in (*available, *texts)}
        self.needed: set[str] = set()

    def __contains__(self, path: str) -> bool:
        return path in self._spellings

    def text(self, path: str) -> str:
        if path in self.texts:
            return self.texts[path]
        self.needed.add(self._spellings[path])
        return _SELF_CONTAINED_PYPROJECT if name_of(path) == PYPROJECT else ""

    def matching(self, folder: str, pattern: str) -> list[str]:
        return matching_paths(self._spellings, folder, pattern)


def select_files(
    request: ProjectRequest, available: Sequence[str], most_items: int
) -> tuple[list[str], list[str]]:
    """The available files to send next, and the includes that the client does not have."""
    files = _ClientFiles(request, available, most_items)
    read = [] if request.paths else files_to_read(files, [*files.texts], with_settings=False)
    for path in map(key_of, request.paths):
        with suppress(UnreadableFileError):  # Reading the project will say what is wrong.
            read += files_of(files, path, with_settings=True)
            policy_files(files, path)
    needed = files.needed
    if any(name_of(path) == PYPROJECT for path in needed):
        # It tells whose settings count, and the others may hold passwords.
        needed = {path for path in needed if name_of(path) not in SETTINGS_FILES}
    missing = {wanted for path in set(read) for _, wanted in missing_includes(files, path)}
    return sorted(needed), sorted(missing)
