"""Plans from requirements files, against `pip install --dry-run`."""

import pytest

from tests.interop.install.installers import installable, pip_install
from tests.interop.projects.locked_projects import run_json
from tests.interop.projects.requirement_files import compare
from tests.support.indexes import release, sha256, wheel


@pytest.mark.parametrize("seed", range(16))
def test_generated_files_resolve_as_with_pip(pypi, tmp_path, source_flags, seed):
    outcome = compare(pypi, tmp_path, seed, source_flags)
    assert outcome in ("the same files", "no solution for either")


@pytest.mark.parametrize(
    ("text", "pins", "picked"),
    [
        ("app==1.0 {app}\nlib==1.0 {lib}", "", "app-1.0 lib-1.0"),
        ("app\n-c pins.txt", "app==1.0 {app}\nlib==1.0 {lib}", "app-1.0 lib-1.0"),
        ("--no-require-hashes\napp\nlib {lib}", "", "app-1.0 lib-1.0"),
        ("app\n-c pins.txt", "other==1.0 {app}", None),
        ("app==1.0 {app}", "", None),
        ("--require-hashes\nlib==1.0", "", None),
        ("lib==2.0 {lib}", "", None),
        ("lib>=1 {lib}", "", "lib-1.0"),
    ],
)
def test_a_plan_is_complete_when_pip_accepts_the_hashes(
    pypi, tmp_path, source_flags, text, pins, picked
):
    app, lib = installable("app", "1.0", "lib"), installable("lib", "1.0")
    pypi.publish("app", {"1.0": release(wheel(**app))})
    newer = release(wheel(**installable("lib", "2.0")))
    pypi.publish("lib", {"1.0": release(wheel(**lib)), "2.0": newer})
    hashes = {n: f"--hash=sha256:{sha256(f['content'])}" for n, f in (("app", app), ("lib", lib))}
    (tmp_path / "pins.txt").write_text(pins.format(**hashes))
    (path := tmp_path / "requirements.txt").write_text(text.format(**hashes))
    done = pip_install(pypi.url, "-r", path, "--target", tmp_path / "to")
    installed = " ".join(sorted(each.stem for each in tmp_path.glob("to/*.dist-info")))
    assert (installed or None) == picked, done.stderr
    _, plan = run_json("resolve", path, *source_flags)
    ours = " ".join("-".join(entry["release"].values()) for entry in plan["entries"])
    assert (ours if plan["isComplete"] else None) == picked
