"""The processes that render descriptions."""

import asyncio
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from readme_renderer import rst

from wheelgraph.rendering.renderer import DescriptionRenderer
from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph_schema.model.metadata import Metadata

BOLD = ("**a**", "text/markdown")
BOLD_HTML = "<p><strong>a</strong></p>\n"


@pytest.fixture
def renderer():
    with closing(ProcessPool("test")) as processes:
        yield DescriptionRenderer(processes, 2**20)


def html_of(renderer, description):
    text, content_type = description
    return renderer.html_of(Metadata(description=text, description_content_type=content_type))


def render(renderer, description):
    return asyncio.run(html_of(renderer, description))


def test_processes_start_on_first_use_and_end_on_close():
    before = set(psutil.Process().children())
    with closing(ProcessPool("test")) as processes:
        renderer = DescriptionRenderer(processes, 2**20)
        assert set(psutil.Process().children()) <= before
        assert render(renderer, BOLD) == BOLD_HTML
        [worker] = set(psutil.Process().children()) - before
    assert not worker.is_running()
    assert render(renderer, BOLD) == BOLD_HTML  # From the cache, with no process.
    assert set(psutil.Process().children()) <= before


def test_a_render_past_its_time_is_plain_text_and_the_next_one_works(renderer, monkeypatch, capfd):
    text = "*a*\n\n" * 19_000
    with monkeypatch.context() as patch:
        patch.setattr("wheelgraph.runtime.processes.TIMEOUT", 0.01)
        assert render(renderer, (text, "text/x-rst")) == f"<pre>{text}</pre>"
    assert render(renderer, BOLD) == BOLD_HTML
    assert capfd.readouterr() == ("", "")


def test_a_caller_that_gives_up_does_not_cancel_the_others(renderer):
    async def ask():
        # The client's two processes are taken, so the third render is still queued.
        texts = [("a", None), ("b", None), BOLD, BOLD]
        *earlier, abandoned, wanted = (
            asyncio.create_task(html_of(renderer, text)) for text in texts
        )
        await asyncio.sleep(0)
        abandoned.cancel()
        return await asyncio.gather(wanted, *earlier)

    assert asyncio.run(ask())[0] == BOLD_HTML


def test_a_script_without_a_main_guard_runs_once(tmp_path, pypi):
    pypi.publish("lib", description=BOLD[0], description_content_type=BOLD[1])
    script = tmp_path / "script.py"
    script.write_text(
        "from wheelgraph import Client, Settings\n"
        f"client = Client(Settings(pypi_url={pypi.url!r}, piwheels_url='off'))\n"
        """response = client.query('{ package(name: "lib") { descriptionHtml } }')\n"""
        "print(response['data']['package']['descriptionHtml'], end='')\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stdout, run.stderr) == (0, BOLD_HTML, "")


def test_readme_renderer_still_takes_its_halt_level_from_settings(monkeypatch):
    moved = "readme_renderer has changed: see _render_rst in rendering/markup.py"
    assert "halt_level" in getattr(rst, "SETTINGS", {}), moved
    for level, is_rendered in ((2, False), (4, True)):
        monkeypatch.setitem(rst.SETTINGS, "halt_level", level)
        assert bool(rst.render("An *unclosed emphasis")) == is_rendered, moved
