"""Turns what students wrote, and what their code showed, into HTML that can do nothing."""

import html
import re
from functools import lru_cache
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.model.base import Output
from grader.wording import as_html

_MOST_STYLED = 20_000  # characters; longer text is shown as it is
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_MATH = "math mrow mi mn mo mtext mspace msub msup msubsup mfrac msqrt mroot mover munder munderover mtable mtr mtd"
_cleaner = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | set(_MATH.split()))
    - {"img", "map", "area", "header", "footer", "nav", "article", "aside"},
    attributes={
        "a": {"href"},
        "math": {"display"},
        "mo": {"stretchy"},
        "mover": {"accent"},
        **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
    },
    url_schemes={"http", "https"},
    url_relative="deny",
)


def _formula(source: str, options: Any) -> str:
    try:
        return convert(source, display="block" if options["display_mode"] else "inline")
    except Exception:  # Bad LaTeX fails in many ways.
        return f"<code>{html.escape(source)}</code>"


_markdown = MarkdownIt("js-default").use(dollarmath_plugin, allow_digits=False, double_inline=True, renderer=_formula)
_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


def words(text: str) -> Markup:
    return Markup(as_html(text))


# Most cells are the lesson's, and the same for the whole class.
@lru_cache(maxsize=1024)
def prose(source: str) -> Markup:
    return _verbatim(source) if len(source) > _MOST_STYLED else Markup(_cleaner.clean(_markdown.render(source)))


@lru_cache(maxsize=1024)
def python(source: str) -> Markup:
    if len(source) > _MOST_STYLED:
        return _verbatim(source)
    return Markup(f"<pre>{highlight(source, _lexer, _formatter)}</pre>")


def output(shown: Output) -> Markup:
    if shown.kind in ("png", "jpeg"):
        return Markup('<img alt="A figure" src="data:image/{};base64,{}">').format(shown.kind, shown.content)
    if shown.kind == "html" and len(shown.content) < 10 * _MOST_STYLED:
        return Markup(_cleaner.clean(shown.content))
    if shown.kind == "markdown":
        return prose(shown.content)
    # A progress bar rewrites its line many times; only the last is kept.
    lines = _TERMINAL_CODES.sub("", shown.content).split("\n")
    return _verbatim("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))


def _verbatim(text: str) -> Markup:
    most = 5 * _MOST_STYLED
    return Markup("<pre>{}{}</pre>").format(text[:most], "\n[cut]" if len(text) > most else "")
