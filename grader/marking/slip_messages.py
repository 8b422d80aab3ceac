"""The kinds of slip that the grader can name without the author's help, and the words for each.

The words say what is wrong, and never what would be right.
"""

from typing import Literal, NamedTuple

from grader.common.wording import code

_LONGEST_QUOTED = 60  # characters
_VERBS = {"wrong": "isn't the one that is needed", "missing": "is left out", "extra": "doesn't belong"}
_NOUNS = {
    "operator": "an operator",
    "comparison": "a comparison",
    "variable": "a variable",
    "function": "a function",
    "label": "a column, label or option",
    "number": "a number",
    "value": "a value",
    "position": "an index",
    "term": "a term",
    "definition": "a definition",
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
# The slips that have a sentence of their own, by id.
_SENTENCES = {
    "wrong-order": "two things stand the wrong way round",
    "wrong-unpacking": "the results come in another order than the names that take them",
    "wrong-names": "the names that this line gives aren't the ones that the data need",
    "wrong-brackets": "the steps are done in another order than they should be: look at the brackets",
    "wrong-indent": "the indent puts a line into the wrong block",
    "wrong-place": "a line runs at the wrong moment",
    "wrong-arguments": "the arguments of a call aren't those that the question asks for",
    "wrong-rows": "the call is given other rows than it should be",
    "wrong-scoring-rows": "the model is scored on rows that it was fitted on, and not on the held-out ones alone",
    "leakage": "this learns from all the rows before some are held out, so the test rows leak into the training",
    "mean-of-means": "this averages within groups first, which gives a small group as much weight as a large one",
    "compares-with-nan": "NaN isn't equal to anything, not even to NaN, so a comparison can't find it",
    "normal-for-t": "the quantile is from the normal distribution, which makes a small sample's interval too narrow",
    "counts-gaps": "`len` counts the rows with a missing value too, though the sum leaves them out",
    "drops-days": "`seconds` is only the part of a duration that is less than a day",
    "off-by-one": "a count or a position is off by one",
    "return-in-loop": "`return` inside the loop ends the function before the loop is done",
    "missing-return": "the function can end without returning its result",
    "missing-case": "nothing deals with an empty input",
    "needs-arrays": "the function works on arrays, but not on plain lists",
    "truth-last": "the true labels and the predictions stand the wrong way round",
    "other-class": "that column of `predict_proba` holds the probability of the other class",
    "missing-guard": "nothing deals with a division by zero",
    "missing-call": "a function or class is named, but not called",
    "missing-import": "a library's function is called by a name that was never imported",
    "missing-list": "`+` joins two lists, and is given a single item",
    "missing-break": "the loop goes on after it has found what it looks for",
    "changes-a-copy": "the first pair of brackets makes a copy, so the table itself isn't changed",
    "extra-break": "the loop stops at the first one that fits, though a later one is asked for",
    "wrong-numbers": "the numbers aren't those that the question calls for",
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
    """A small error in code. `Slip("wrong", "operator", "+")` is a `+` where another operator belongs."""

    how: Literal["wrong", "missing", "extra", ""]  # Empty if `what` is the whole id of one of `_SENTENCES`.
    what: str  # A key of `_NOUNS`, or `argument-` and a keyword, or the rest of a key of `_SENTENCES`.
    text: str = ""  # The code at fault, where it may be quoted.

    @property
    def id(self) -> str:
        """The name under which results record the slip, such as `wrong-operator`."""
        return f"{self.how}-{self.what}".strip("-")

    @property
    def description(self) -> str:
        """A clause for the student, such as "the operator `+` isn't the one that is needed"."""
        if self.id == "wrong-arguments" and self.text:
            return f"{code(self.text)} isn't given the values that the question asks for"
        if self.id == "wrong-argument" and self.text.isidentifier():
            return f"{code(self.text)} doesn't hold the values that are needed here"
        if self.id == "wrong-definition" and self.text:
            return f"{code(self.text)} isn't worked out as it should be"
        if self.id == "missing-step" and self.text:  # A step that is put in may only override the student's next one.
            ending = self.text if len(self.text) <= _LONGEST_QUOTED else f"…{self.text[-_LONGEST_QUOTED // 2 :]}"
            return f"after {code(ending)}, a step is missing or isn't the right one"
        if self.id == "wrong-argument" and len(self.text) > _LONGEST_QUOTED:
            return f"the argument that begins {code(self.text, 30)} doesn't do quite what the question asks for"
        if self.id in _SENTENCES:
            return _SENTENCES[self.id]
        verb = _VERBS[self.how]
        if keyword := self.what.partition("argument-")[2]:
            return f"the argument {code(keyword)} {'has the wrong value' if self.how == 'wrong' else verb}"
        noun = "a selection" if self.what == "position" and self.how != "wrong" else _NOUNS[self.what]
        if self.text and self.what == "label":
            return f"{code(self.text, 60)} {verb}"
        if self.text and self.how != "missing" and "`" not in noun:
            noun = f"the {noun.partition(' ')[2]} {code(self.text, 60)}"
        return f"{noun} {verb}"


def in_general(mistake: str) -> str:
    """Returns a sentence about the slip with this id, for the class report. It is empty if the id is no slip's."""
    how, _, what = mistake.partition("-")
    is_composed = how in _VERBS and (what in _NOUNS or what.startswith("argument-"))
    if not is_composed and mistake not in _SENTENCES:
        return ""
    clause = Slip(how, what).description  # type: ignore[arg-type]
    return f"{clause[0].upper()}{clause[1:]}."
