"""Words the feedback on the repairs that a search has found: which line is at fault, and in what way."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.common.base import Cell
from grader.common.results import Location, Mark
from grader.common.wording import code
from grader.grading.diagnosis.generated_mistakes import common_slip
from grader.grading.diagnosis.repairs import Repair
from grader.marking.slip_messages import Slip
from grader.questions.registry import BUILT_IN

_MOST_LISTED = 3


def with_repairs(mark: Mark, repairs: Sequence[Repair], cells: Sequence[Cell], made_in: Sequence[Location]) -> Mark:
    """Returns the mark with feedback on its repairs. If several are equally likely, it says what they share.

    `made_in` are the lines above that may hold the slip, where the repair replaces all that they make.
    """
    places = list(dict.fromkeys(tuple(sorted({where for _, where in repair.slips})) for repair in repairs))
    sure = [where for where in places[0] if all(where in place for place in places)]
    right = "these tests pass" if mark.kind == "tests" else "this answer comes right"
    explanations = {"" if repair.explanation in mark.feedback else repair.explanation for repair in repairs}
    explanation = f" {min(explanations)}".rstrip() if len(explanations) == 1 else ""
    if not sure:
        options = sorted({place[0] for place in places})[:_MOST_LISTED]
        slip = common_slip([slip._replace(text="") for repair in repairs for slip, _ in repair.slips])
        opening = f"It is close: {slip.description}.{explanation} With" if slip else "It is close: with"
        opening += f" a small change, {right}. That could be in more than one place."
        lines = [mark.feedback, opening, *(quoted_line(where, cells) for where in options)]
        return replace(mark, feedback="\n".join(lines), mistake=slip.id if slip else mark.mistake, hint="")
    slips = {where: _agreed_slips(where, repairs) for where in sure}
    sentences = [
        f"{quoted_line(where, cells)}: "
        f"{', and '.join(dict.fromkeys(_described(slip, repairs[0]) for slip in found)) or 'the slip is in this line'}."
        for where, found in slips.items()
    ]
    if len(sure) < len(places[0]):
        ending = f"With a small change there and one other, {right}."
    elif besides := repairs[0].besides:
        ending = f"One slip is then left. {BUILT_IN[besides].feedback}"
    elif made_in:
        ending = "\n".join(["Those values come from:", *(quoted_line(where, cells) for where in made_in)])
    elif repairs[0].is_coarse:
        ending = f"With that step put right, {right}."
    elif repairs[0].is_repeated:
        ending = f"With a small change there and in the places that go with it, {right}."
    else:
        ending = f"With {'one small change' if len(repairs[0].slips) == 1 else 'two small changes'} there, {right}."
    named = [slip for found in slips.values() for slip in found]
    feedback = "\n".join([mark.feedback, *sentences[:-1], f"{sentences[-1]}{explanation} {ending}"])
    return replace(mark, feedback=feedback, mistake=named[0].id if named else mark.mistake, where=sure[0], hint="")


def _described(slip: Slip, repair: Repair) -> str:
    """Returns the slip's clause. Where a whole call was replaced, the fault may as well be in its arguments."""
    is_whole_call = repair.is_coarse and slip.id == "wrong-function" and slip.text
    return f"the step with {code(slip.text)} doesn't give what is needed" if is_whole_call else slip.description


def quoted_line(where: Location, cells: Sequence[Cell]) -> str:
    """Returns a line's place and text, as in "Cell 3, line 1, `total = 0`"."""
    text = "".join(cells[where.cell - 1].source.split("\n")[where.line - 1 :][:1]).strip()
    return f"Cell {where.cell}, line {where.line}, {code(text, 120)}"


def _agreed_slips(where: Location, repairs: Sequence[Repair]) -> list[Slip]:
    """Returns the slips that all these repairs find in one line. Empty if they disagree."""
    readings = [sorted(slip for slip, at in repair.slips if at == where) for repair in repairs]
    if len(set(map(len, readings))) > 1:
        return []
    agreed = list(dict.fromkeys(filter(None, map(common_slip, zip(*readings, strict=True)))))
    return [slip for slip in agreed if slip.text or sum(slip.id == other.id for other in agreed) == 1]
