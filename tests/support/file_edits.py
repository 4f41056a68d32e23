"""Makes the edits of an upgrade plan, as literally as a person would."""


def edited(files, plan):
    """The files afterwards. `files` maps paths to texts."""
    files = dict(files)
    in_place = [each for each in plan["edits"] if each["line"]]
    for edit in reversed(in_place):
        lines = files[edit["path"]].splitlines(keepends=True)
        head, rest = "".join(lines[: edit["line"] - 1]), "".join(lines[edit["line"] - 1 :])
        assert 0 <= rest.find(edit["before"]) < len(lines[edit["line"] - 1]), edit
        files[edit["path"]] = head + rest.replace(edit["before"], edit["after"], 1)
    for edit in plan["edits"][len(in_place) :]:
        assert (edit["line"], edit["before"]) == (None, "")
        text = files[edit["path"]]
        newline = "\r\n" if "\r\n" in text else "\n"
        files[edit["path"]] = text.removesuffix(newline) + newline + edit["after"] + newline
    return files
