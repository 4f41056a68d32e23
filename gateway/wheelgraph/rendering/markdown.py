"""Turns Markdown into HTML that is not yet safe, with the elements that PyPI would use.

readme_renderer's own Markdown needs comrak, which lacks wheels for most Pythons on Windows.
"""

import re
from html import escape

import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound
from rich.emoji import Emoji

# GFM shows these tags as text, since an open one would swallow the rest of the description.
_SWALLOWING_TAG = re.compile(
    r"<(?=/?(?:iframe|noembed|noframes|plaintext|script|style|textarea|title|xmp)[\s/>])",
    re.IGNORECASE,
)


def render_commonmark(text: str) -> str:
    """HTML for plain CommonMark."""
    return str(_COMMONMARK.render(text))


def render_gfm(text: str) -> str:
    """HTML for GitHub Flavored Markdown, with alerts, footnotes, emoji and ids on headings."""
    return _SWALLOWING_TAG.sub("&lt;", _GFM.render(text))


def _highlight(code: str, language: str, _attributes: str) -> str:
    if not language:
        return ""  # The parser then escapes the code itself.
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        lexer = TextLexer()
    return f'<pre lang="{escape(language)}">{pygments.highlight(code, lexer, _SPANS)}</pre>'


def _adapt_tokens(state: StateCore) -> None:
    for block in state.tokens:
        for token in (block, *(block.children or ())):
            _adapt(token)


def _adapt(token: Token) -> None:
    """Puts in emoji, and replaces the elements and attributes that the sanitizer would drop."""
    if token.type == "text":
        token.content = Emoji.replace(token.content)
    elif token.tag == "s":
        token.tag = "del"
    elif token.tag in ("th", "td") and (style := token.attrGet("style")):
        token.attrs = {"align": str(style).removeprefix("text-align:")}
    elif token.type == "alert_open":
        token.tag, token.attrs = "aside", {"class": f"admonition {token.meta['kind'].lower()}"}
    elif token.type == "alert_title_open":
        token.attrs = {"class": "admonition-title"}
    elif token.type == "alert_close":
        token.tag = "aside"


_SPANS = HtmlFormatter(nowrap=True)
# The parser drops what is nested deeper, and by default that is a list of ten levels.
_OPTIONS = {"highlight": _highlight, "maxNesting": 100}
_COMMONMARK = MarkdownIt("commonmark", _OPTIONS)
_GFM = MarkdownIt("commonmark", _OPTIONS).use(gfm_plugin)
_GFM.core.ruler.push("adapt", _adapt_tokens)
_GFM.use(anchors_plugin, max_level=6)
