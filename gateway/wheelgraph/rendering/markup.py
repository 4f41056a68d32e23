"""Turns Markdown and reStructuredText into safe HTML. Only child processes run this file.

Authors write the input, and the renderers can spend minutes on it while they hold the interpreter.
"""

import re
from email.message import Message

import nh3
from readme_renderer import clean, rst

from wheelgraph.rendering.markdown import render_commonmark, render_gfm

_ID_PREFIX = "user-content-"
_ABSOLUTE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ERROR, _SEVERE = 3, 4  # docutils' levels.
_MARKDOWN_ONLY = re.compile(r"\A\s*#+ |^```|^##+ |\]\(https?://", re.MULTILINE)
_RST_ONLY = re.compile(r"^\.\. |::$|>`_", re.MULTILINE)

# readme_renderer drops <a name>, which READMEs link to. It takes no options, so its global is
# changed; nothing else in this process uses it.
clean.ALLOWED_ATTRIBUTES["a"].add("name")


def render(text: str, content_type: str | None) -> str | None:
    """Sanitized HTML; None for plain text, or for text that is not valid in its markup."""
    header = Message()
    header["content-type"] = " ".join((content_type or "").split())
    if content_type is None:
        html = _render_undeclared(text)
    elif header.get_content_type() in ("text/markdown", "text/x-markdown"):
        is_commonmark = str(header.get_param("variant")).lower() == "commonmark"
        html = render_commonmark(text) if is_commonmark else render_gfm(text)
    elif header.get_content_type() == "text/x-rst":
        html = _render_rst(text, _SEVERE)
    else:
        return None
    return html and nh3.clean(
        html,
        tags=clean.ALLOWED_TAGS,
        attributes=clean.ALLOWED_ATTRIBUTES,
        attribute_filter=_filter_attribute,
        link_rel="nofollow noopener",
        set_tag_attribute_values={"input": {"disabled": ""}},
        url_schemes={"http", "https", "mailto"},
    )


def _render_undeclared(text: str) -> str | None:
    """The standard says reStructuredText, but Markdown was common before it could be declared."""
    if _MARKDOWN_ONLY.search(text) and not _RST_ONLY.search(text):
        return render_gfm(text)
    return _render_rst(text, _ERROR)


def _render_rst(text: str, halt_level: int) -> str | None:
    # readme_renderer gives up at the first warning, which would cost a README all its form.
    rst.SETTINGS["halt_level"] = halt_level
    return rst.render(text)


def _filter_attribute(_tag: str, attribute: str, value: str) -> str | None:
    """Keeps authors out of the host page: its ids and globals, and the addresses of its origin."""
    if attribute in ("id", "name"):
        return _ID_PREFIX + value.removeprefix(_ID_PREFIX)
    if attribute == "href" and value.startswith("#"):
        return f"#{_ID_PREFIX}{value[1:].removeprefix(_ID_PREFIX)}"
    if attribute in ("href", "src"):
        address = f"https:{value}" if value.startswith("//") else value
        return address if _ABSOLUTE.match(address) else None
    return value
