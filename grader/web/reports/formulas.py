"""Converts LaTeX to MathML, which a browser draws with no script and no font to fetch."""

import html
import re

from latex2mathml.converter import convert

TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom", "menclose"),
    *("msub", "msup", "msubsup", "mfrac", "msqrt", "mroot", "mover", "munder", "munderover", "mtable", "mtr", "mtd"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "mathcolor", "notation", "columnalign"),
    *("stretchy", "fence", "form", "minsize", "maxsize", "accent", "movablelimits", "linethickness", "width"),
}
# LaTeX that the converter doesn't know, and what to write instead. Labels go, since Jupyter numbers no equation.
_REWRITES = {
    r"(?<!\\)%[^\n]*\n": " ",
    r"\\(begin|end)\{(aligned|align|flalign|alignat|eqnarray)\*?\}(\{\d\})?": r"\\\1{align*}",
    r"\\(begin|end)\{(gather|gathered|multline)\*?\}": r"\\\1{matrix}",
    r"\\(begin|end)\{equation\*?\}|\\label\{[^{}]*\}|\\nonumber|\\notag": "",
    r"&\s*([=<>]|\\[a-z]+)\s*&(?=(?:(?!\\begin).)*\\end\{align)": r"&\1 ",
}


def as_mathml(source: str, is_block: bool) -> str:
    """Returns a formula as MathML or, if it can't be converted, as code. The caller still has to sanitise it."""
    latex = source
    for pattern, replacement in _REWRITES.items():
        latex = re.sub(pattern, replacement, latex, flags=re.DOTALL)
    if "\\\\" in latex and "\\begin" not in latex and "\\substack" not in latex:
        latex = rf"\begin{{matrix}}{latex}\end{{matrix}}"
    try:
        mathml = convert(latex, display="block" if is_block else "inline")
    except Exception:  # Bad LaTeX fails in many ways.
        return f"<code>{html.escape(source)}</code>"
    # The converter leaves text as it was typed.
    return re.sub(
        r"(?s)(<mtext[^<>]*>)(.*?)(?=</mtext>)", lambda found: found[1] + found[2].replace("<", "&lt;"), mathml
    )
