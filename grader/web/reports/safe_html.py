"""Turns what students wrote, and what their code showed, into HTML that can't run a script or fetch anything."""

import base64
import html
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.common.base import Output
from grader.common.wording import as_html, clip
from grader.web.reports import formulas
from grader.web.reports.text_spans import Span, spans_in

Pictures = Callable[[str], str]  # Gives the `data:` address of the picture with that name, or "".

_MOST_STYLED = 20_000  # characters; longer text is shown as it is
_WIDE = 800  # pixels. A wider plot scrolls on a phone, where it would shrink until nobody could read it.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TAGS = (nh3.ALLOWED_TAGS | formulas.TAGS | {"font", "tfoot"}) - {"map", "area", "header", "footer", "nav", "aside"}
_SILENT_TAGS = {"style", "input", "label", "section", "header", "footer", "html", "body", "big", "left", "right"}
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={
        "*": {"style", "align"},
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "font": {"color"},
        "ol": {"start"},
        "details": {"open"},
        **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES),
        **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
    },
    attribute_filter=lambda tag, name, value: None if name == "href" and not re.match("https?://", value) else value,
    filter_style_properties={"color", "text-align", "font-weight", "font-style", "text-decoration"},
    url_schemes={"http", "https", "data", "attachment"},
)
_IMAGE = re.compile(r'<img(?: [a-z]+="[^"]*")*>')  # As the cleaner writes it.
_SVG = re.compile(r"(?s)<svg\b.*?</svg>")
_ESTIMATOR = re.compile(r"""(?s)class="sk-text-repr-fallback"><pre>(.*?)</pre>""")


def _render_typed_html(_: Any, tokens: Any, at: int, *__: Any) -> str:
    """Renders HTML typed in markdown. Unknown tags, as in `List<int>`, are shown as text and not dropped."""

    def shown(tag: re.Match[str]) -> str:
        return tag[0] if tag[1].lower() in _TAGS | _SILENT_TAGS else html.escape(tag[0])

    return re.sub(r"</?([a-zA-Z][\w-]*)[^<>]*>?", shown, tokens[at].content)


_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)
_markdown = MarkdownIt(
    "js-default",
    {"html": True, "highlight": lambda code, name, _: highlight(code, _lexer, _formatter) if name[:2] == "py" else ""},
)
for _rule in ("html_inline", "html_block"):
    _markdown.add_render_rule(_rule, _render_typed_html)


def message(text: str) -> Markup:
    """Renders one of the grader's messages, in which backticks mark code."""
    return Markup(as_html(text))


def prose(source: str, pictures: Pictures = lambda name: "") -> Markup:
    """Renders a markdown cell. A very long one is shown as plain text."""
    return verbatim(source) if len(source) > 3 * _MOST_STYLED else _with_pictures(_rendered(source), pictures)


@lru_cache(maxsize=1024)
def remark(text: str) -> Markup:
    """Renders a marker's comment or rubric item. Code and formulas are set, and all else stays as it was typed."""

    def shown(span: Span) -> str:
        if span.kind == "code":
            return f"<code>{html.escape(span.inner)}</code>"
        if span.kind in ("inline", "block"):
            return _cleaner.clean(_formula(span))
        return html.escape(span.source.replace("\\$", "$"))

    return Markup("".join(map(shown, spans_in(text))))


def _formula(span: Span) -> str:
    return formulas.as_mathml(span.inner, span.kind == "block")


def preview(source: str) -> str:
    """Returns the start of a markdown answer, as plain text."""
    return clip(Markup(_rendered(source[:600]).replace("<img", "[a picture]<img")).striptags(), 160)


# Most cells are the lesson's, and the same for the whole class.
@lru_cache(maxsize=1024)
def _rendered(source: str) -> str:
    """Renders markdown as sanitised HTML.

    As in Jupyter, formulas are set aside first, so that markdown finds no list or emphasis in them.
    """
    aside: list[str] = []

    def set_aside(span: Span) -> str:
        if span.kind in ("text", "code"):
            return span.source
        aside.append(_svg_as_images(span.source) if span.kind == "svg" else _formula(span))
        return f"\ue000{len(aside) - 1}\ue000"

    page = _markdown.render("".join(map(set_aside, spans_in(source.replace("\ue000", "")))))
    return _cleaner.clean(re.sub("\ue000(\\d{1,6})\ue000", lambda found: "".join(aside[int(found[1]) :][:1]), page))


@lru_cache(maxsize=1024)
def python(source: str, marked: tuple[int, ...] = ()) -> Markup:
    """Renders code with syntax colours, and highlights the `marked` lines, which count from 1."""
    if len(source) > _MOST_STYLED:
        return verbatim(source, marked)
    return _with_marks(highlight(source, _lexer, _formatter), marked)  # No tag of its spans two lines.


def _with_marks(escaped: str, marked: tuple[int, ...]) -> Markup:
    """Wraps escaped text in `<pre>`, and highlights the `marked` lines."""
    lines = [f"<mark>{each}</mark>" if at in marked else each for at, each in enumerate(escaped.split("\n"), 1)]
    return Markup("<pre>{}</pre>").format(Markup("\n".join(lines)))


def output(shown: Output) -> Markup:
    """Renders one output of a cell."""
    if shown.kind in ("png", "jpeg", "svg"):
        address = (
            _svg_address(shown.content) if shown.kind == "svg" else f"data:image/{shown.kind};base64,{shown.content}"
        )
        width = _width_of(shown)
        style = Markup(' style="--legible: {}px"').format(min(round(0.65 * width), 3000)) if width > _WIDE else ""
        return Markup('<img alt="A figure" src="{}"{}>').format(address, style)
    if shown.kind == "html" and (estimator := _ESTIMATOR.search(shown.content)):  # Its diagram needs its own styles.
        return Markup('<div class="estimator">{}</div>').format(verbatim(html.unescape(estimator[1])))
    if shown.kind == "html":
        return _with_pictures(_cleaner.clean(_svg_as_images(shown.content)), lambda name: "")
    if shown.kind == "plotly":  # Drawing it takes a script.
        return verbatim("[A plotly figure, which shows only in Jupyter.]")
    if shown.kind == "markdown":
        return prose(shown.content)
    # A progress bar rewrites its line many times; only the last is kept.
    lines = _TERMINAL_CODES.sub("", shown.content).split("\n")
    return verbatim("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))


def _with_pictures(cleaned: str, pictures: Pictures) -> Markup:
    """Embeds each picture of sanitised HTML, or puts a note in its place if the notebook doesn't hold it."""

    def pasted(image: re.Match[str]) -> str:
        given = dict(re.findall(r' ([a-z]+)="([^"]*)"', image[0]))
        source = html.unescape(given.get("src", ""))
        if not (address := source if source.startswith("data:image/") else pictures(unquote(source))):
            name = html.unescape(given.get("alt") or source)[:80]
            return Markup('<span class="soft">[A picture that is not in the notebook: {}]</span>').format(name)
        return image[0].replace(f' src="{given["src"]}"', f' src="{html.escape(address)}"')

    return Markup(_IMAGE.sub(pasted, cleaned))


def _svg_as_images(text: str) -> str:
    """Turns each inline SVG into an `<img>`, in which it can run no script and fetch nothing."""
    if "</svg>" not in text or text.count("<svg") > 200:
        return text
    return _SVG.sub(lambda found: f'<img alt="A drawing" src="{_svg_address(found[0])}">', text)


def _svg_address(svg: str) -> str:
    svg = svg if "xmlns=" in svg else svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.strip().encode()).decode()}"


def _width_of(shown: Output) -> float:
    """Returns a picture's width in pixels, as its header gives it, or 0."""
    with suppress(ValueError):
        if shown.kind == "png":
            return int.from_bytes(base64.b64decode(shown.content[:32])[16:20])
        if found := re.search(r'<svg[^<>]* width="([\d.]{1,12})pt"', shown.content[:1000]):
            return float(found[1]) * 4 / 3
    return 0


def verbatim(text: str, marked: tuple[int, ...] = ()) -> Markup:
    """Renders text exactly as it is, cut off if it is very long."""
    most = 5 * _MOST_STYLED
    return _with_marks(html.escape(f"{text[:most]}\n[cut]" if len(text) > most else text), marked)
