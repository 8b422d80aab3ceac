"""The kinds of slip that nobody has to write. Their words name what is wrong, and never what would be right."""

from typing import Literal, NamedTuple

from grader.common.wording import code

_NOUNS = {
    "operator": "an operator",
    "comparison": "a comparison",
    "variable": "a variable",
    "function": "a function",
    "label": "a label or option",
    "number": "a number",
    "value": "a value",
    "position": "an index",
    "term": "a term",
    "condition": "a condition",
    "step": "a step",
    "statement": "a line",
    "keyword": "a keyword",
    "argument": "an argument",
    "negation": "a `not`",
    "sign": "a minus sign",
    "root": "a square root",
    "square": "a square",
    "abs": "an absolute value",
    "mean": "an average",
    "sum": "a sum",
    "count": "a division by the count",
    "complement": "a subtraction from 1",
    "factor": "a factor",
    "rounding": "a rounding",
    "reversal": "a reversal of the order",
    "copy": "a copy",
}
_SENTENCES = {
    "wrong-order": "two things stand the wrong way round",
    "wrong-brackets": "the steps are done in another order than they should be: look at the brackets",
    "wrong-indent": "the indent puts a line into the wrong block",
    "wrong-place": "a line runs at the wrong moment",
    "wrong-arguments": "the arguments of a call aren't those that the question asks for",
    "wrong-rows": "the call is given other rows than it should be",
    "off-by-one": "a count or a position is off by one",
    "return-in-loop": "`return` inside the loop ends the function before the loop is done",
    "missing-return": "the function can end without returning its result",
    "missing-case": "nothing deals with an empty input",
    "missing-guard": "nothing deals with a division by zero",
    "missing-call": "a function or class is named, but not called",
    "missing-import": "a library's function is called by a name that was never imported",
    "missing-list": "`+` joins two lists, and is given a single item",
    "missing-break": "the loop goes on after it has found what it looks for",
    "unused-parameter": "something stands in the place of a parameter, which the function then never uses",
    "missing-reset": "something is added to that wasn't started afresh",
    "result-dropped": "a result is worked out, but not kept",
    "one-object": "both names stand for one and the same object, so a change to one shows in the other",
    "none-kept": "that method changes its object and gives `None`, which is then kept",
    "swapped-answers": "two answers have changed places",
    "impossible-value": "the value is one that this measure can't have",
    "original-data": "the value fits the original data, and not the student's own",
    "other-answer": "the value is the one that another question asks for",
}


class Slip(NamedTuple):
    how: Literal["wrong", "missing", "extra", ""]
    what: str  # A key of `_NOUNS`, or `argument-` and a keyword. With `how`, it may be one of `_SENTENCES`.
    text: str = ""  # The code at fault.

    @property
    def id(self) -> str:
        return f"{self.how}-{self.what}".strip("-")

    @property
    def words(self) -> str:
        if self.id in _SENTENCES:
            return _SENTENCES[self.id]
        if keyword := self.what.partition("argument-")[2]:
            noun = f"the argument {code(keyword)}"
            return f"{noun} has the wrong value" if self.how == "wrong" else f"{noun} {self._verb}"
        noun = _NOUNS[self.what]
        is_quoted = self.text and self.how != "missing" and "`" not in noun
        return f"{f'the {noun.partition(chr(32))[2]} {code(self.text, 60)}' if is_quoted else noun} {self._verb}"

    @property
    def _verb(self) -> str:
        return {"wrong": "isn't the one that is needed", "missing": "is left out"}.get(self.how, "doesn't belong")


def in_general(mistake: str) -> str:
    """For the class report."""
    how, _, what = mistake.partition("-")
    if mistake in _SENTENCES:
        return sentence(_SENTENCES[mistake])
    is_known = how in ("wrong", "missing", "extra") and (what in _NOUNS or what.startswith("argument-"))
    return sentence(Slip(how, what).words) if is_known else ""  # type: ignore[arg-type]


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
