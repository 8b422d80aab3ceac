"""Splits what people write into text, code, drawings and formulas, and tells a formula's dollar signs from prices."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SPAN = re.compile(
    r"""```(?:[\w+-]*\n)?(?P<code>.*?)(?:```|\Z) | ``(?P<code2>[^\n]{1,2000}?)`` | `(?P<code3>[^`\n]*)`
    | (?P<text>\\\$) | (?P<svg><svg\b.{0,50000}?</svg>)
    | \$\$(?P<block>.{1,5000}?)\$\$ | \\\\\[(?P<block2>.{1,5000}?)\\\\\] | \\\\\((?P<inline>.{1,2000}?)\\\\\)
    | \$(?P<inline2>(?:\\.|[^$\\\n`]|\n(?!\n)){1,2000})\$
    | (?P<block3>\\begin\{(?P<name>[a-zA-Z]+\*?)\}.{0,5000}?\\end\{(?P=name)\})""",
    re.DOTALL | re.VERBOSE,
)


class Span(NamedTuple):
    kind: str  # text, code, svg, inline or block. The last two are formulas.
    source: str
    inner: str = ""  # Without the signs around it.


def spans_in(source: str) -> Iterator[Span]:
    """Yields spans whose sources, joined, are the whole of `source`."""
    done = position = 0
    while found := _SPAN.search(source, position):
        group, (start, end) = found.lastgroup or "text", found.span()
        if group == "inline2" and _is_money(source[max(start - 1, 0) : start], found[group], source[end : end + 2]):
            position = start + 1  # The second dollar sign may still open a formula.
            continue
        yield Span("text", source[done:start])
        yield Span(group.rstrip("23"), found[0], found[group])
        done = position = end
    yield Span("text", source[done:])


def _is_money(before: str, between: str, after: str) -> bool:
    """Whether the first of two dollar signs belongs to a price, as in `$5 and $6`, `5$ or 6$` and `$5 for $x$`."""
    has_words = bool(re.search(r"(^|\s)[^\W\d_]{2,}[,.;:]?(\s|$)", between)) and not re.search(r"[\\^_=]", between)
    opens_another = between[-1] in " \n(" and "\\" not in between and bool(re.match(r"[\w\\$]|[-.]\d", after))
    if before.isdigit():
        return has_words or between[-1].isdigit()
    if re.match(r" ?[-.]?\d", between):
        return after[:1].isdigit() or opens_another or (has_words and (between[-1].isspace() or after[1:].isdigit()))
    return has_words and (opens_another or after[:1].isdigit() or between[-2:].strip().isdigit())
