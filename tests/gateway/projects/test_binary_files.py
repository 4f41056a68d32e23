"""Files that are not text, as a browser and a command decode them."""

import io
import zipfile

import pytest

from tests.support.gateways import call_command
from tests.support.projects import ask_project_audit, checked, project_audit, refusal


def _archive():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("requirements.txt", "\nlib\n")
    return content.getvalue()


# Each starts as its format does, and has a line that could pass for a name.
BINARY = {
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\nlib\n",
    "photo.jpg": b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\nlib\n",
    "icon.gif": b"GIF89a \0 \0\x80\0\0\nlib\n",
    "paper.pdf": b"%PDF-1.4\n1 0 obj\n<< >>\nendobj\nxref\ntrailer\n",
    "project.zip": _archive(),
    ".DS_Store": b"\0\0\0\1Bud1\0\0\x10\0\0\0\0\0" + "\nlib\n".encode("utf-16-be"),
}


def in_a_browser(content):
    return content.decode(errors="replace")


@pytest.mark.parametrize("own_name", BINARY)
def test_a_binary_file_is_refused(gateway, pypi, source_flags, tmp_path, own_name):
    content = BINARY[own_name]
    for name in (own_name, "requirements.txt"):
        response = ask_project_audit(gateway, {name: in_a_browser(content)})
        assert f"{name} is not text," in refusal(response)
        (tmp_path / name).write_bytes(content)
        done = call_command("audit", tmp_path / name, "--cache-dir=off", *source_flags)
        assert done.returncode == 2
        assert f"{name} is not text," in done.stderr
    assert not pypi.requests


def test_utf_16_that_was_decoded_as_utf_8_is_named_as_the_cause(gateway):
    for encoding in ("utf-16-le", "utf-16-be", "utf-16"):
        text = in_a_browser("# Пакеты\r\nlib==1.0\r\n".encode(encoding))
        assert "seems to be UTF-16" in refusal(ask_project_audit(gateway, text))


@pytest.mark.usefixtures("_packages")
def test_a_comment_in_latin_1_does_no_harm(gateway):
    text = in_a_browser("# Dépendances\nlib==1.0  # café\n".encode("latin-1"))
    assert checked(project_audit(gateway, text)) == "lib 1.0"
