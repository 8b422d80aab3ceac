"""Notices a figure with the right data that may mislead a reader, by its labels, its ticks or the limits of an axis.

The wording of a label is free, so "Stars" will do for ratings. But "Total revenue" won't, if the data have a column
`revenue` that the figure doesn't use.
"""

import re

import numpy as np
from msgspec.structs import replace

from grader.common.plain_values import Value
from grader.common.run_protocol import Captions
from grader.common.wording import code
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question
from grader.questions.captions import swapped_labels
from grader.questions.kinds.figure import FigureQuestion
from grader.values.content import count_of
from grader.values.conversion import content_of
from grader.values.figures.scene import HEATMAP, IMAGE

_OF_TIME = re.compile(r"(?i)\b(year|month|week|day|hour)")
_NAMES_NO_COLUMN = re.compile(r"(?i)\b[zt]\W?scores?|^(number|count) of \w+ \w+$")  # As in "Number of school children".
_OF_A_CHANGE = re.compile(r"(?i)\b(change|difference|gain|improvement|increase|decrease|drop|error)s? (in|of)\b")
_STATISTICS = {"mean": " (mean|average|barplot|lineplot|pointplot) ", "median": " median ", "total": " (total|sum) "}
_SAYS_PERCENT = re.compile(r"(?i)(?<!\d)(?<!\d )%|\b(per ?cent(age)?s?|pct)\b")  # But not "95% interval".
_AVERAGE = re.compile(r" (mean|average|median) ")
_PIVOTS = re.compile(r"\b(pivot\w*|unstack|crosstab)\(")
_NOT_OF_A_ROC_CURVE = re.compile(r"(?i)precision|^specificity\|")
_HUNDRED = re.compile(r"\b100\b")
_NEGATIVE = re.compile(r"\b(no|not|non\w*|false|neg\w*|0|healthy|normal|ham|legit\w*|stay\w*)\b")
_LARGEST_SUMMARY = 200  # entries


def doubt_on_axes(question: FigureQuestion, value: Value, captions: Captions, work: NotebookCode) -> str:
    """Says what may mislead in a student's figure, unless the solution's has it too. Usually that is nothing."""
    prompt, ours = work.bundle.prompts.get(question.id, ""), question.own_captions
    if captions.hides_data and not ours.hides_data:
        return "the limits of an axis hide part of them"
    if captions.has_shifted_ticks and not ours.has_shifted_ticks:
        return "its tick labels seem to stand one step to the side"
    if captions.has_short_legend and not ours.has_short_legend:
        return "its legend has one entry for several colours"
    if captions.has_jumbled_ticks and not ours.has_jumbled_ticks and _OF_TIME.search(prompt):
        return "its times aren't in order"
    has_default_labels = (captions.x_label.lower(), captions.y_label.lower()) == ("x", "y")
    if (
        has_default_labels
        and ours.x_label
        and ours.y_label
        and not re.search(r"(?i)\b[xy]\b", f"{ours.x_label} {ours.y_label}")
    ):
        return "its axes are labelled only `x` and `y`"
    if re.search(r"(?i)\broc\b", prompt) and not question.can_be_turned:
        ours = replace(ours, x_label="false fpr specificity", y_label="true tpr sensitivity recall")
        if _NOT_OF_A_ROC_CURVE.search(f"{captions.x_label}|{captions.y_label}"):
            return "its labels don't seem to be those of a ROC curve"
    if _has_another_figures_labels(question, captions, work):
        return "its labels seem to be those of another figure"
    if swapped_labels(captions, ours) and not question.can_be_turned:
        return "one axis seems to have the label of the other"
    if _calls_fractions_percentages(question, value, captions, work):
        return "its axis says %, and seems to show fractions"
    if _has_swapped_classes(question, value):
        return "the names of its two classes seem to be swapped"
    solution = work.solution_code
    earlier = (solution.questions[name] for name in solution.alone(question.id).earlier)
    sources = [question, *filter(_is_a_summary, earlier)]
    statements = [statement for each in sources for statement in solution.statements_for(each)]
    about = _words(" ".join([prompt, ours.x_label, ours.y_label, *(each.text for each in statements)]))
    about += "year " if " age " in about else ""  # "Years" is then the unit, and not a column of that name.
    columns = [_words(name) for name in solution.columns_set | solution.columns_in_files if _words(name).strip()]
    legend = [each.label for each in getattr(content_of(value), "series", ())]
    for label in (captions.x_label, captions.y_label, *legend):
        if _names_another_statistic(_words(label), about):
            return f"its label {code(label, 40)} seems to name another statistic than it shows"
    if _calls_averages_counts(_words(captions.y_label), _words(ours.y_label)) and not captions.is_sideways:
        return f"its label {code(captions.y_label, 40)} seems to name another statistic than it shows"
    # A pivot's entries still are the column that it was made from, though that name is gone.
    pivots = (each.text for each in solution.own_statements(question) if _PIVOTS.search(each.text))
    about += _words(" ".join(pivots))
    for label in (each for each in (captions.x_label, captions.y_label) if not _OF_A_CHANGE.search(each)):
        named = [column for column in columns if column in _words(_NAMES_NO_COLUMN.sub("", label))]
        if named and not any(set(column.split()) <= set(about.split()) for column in named):
            return f"its label {code(label, 40)} seems to name other data than it shows"
    return ""


def _has_another_figures_labels(question: FigureQuestion, captions: Captions, work: NotebookCode) -> bool:
    """Whether both labels are those of another of the exercise's figures, and neither is this one's."""

    def labels(of: Captions) -> list[str]:
        return [_words(of.x_label).strip(), _words(of.y_label).strip()]

    theirs, questions = labels(captions), work.solution_code.questions.values()
    others = (each.own_captions for each in questions if isinstance(each, FigureQuestion) and each.id != question.id)
    ours = set(" ".join([*labels(question.own_captions), _words(work.bundle.prompts.get(question.id, ""))]).split())
    return all(theirs) and ours.isdisjoint(" ".join(theirs).split()) and theirs in map(labels, others)


def _calls_fractions_percentages(
    question: FigureQuestion, value: Value, captions: Captions, work: NotebookCode
) -> bool:
    """Whether the axis of the heights is labelled as percent, though they were never multiplied by 100."""
    label = captions.x_label if captions.is_sideways else captions.y_label
    if captions.has_percent_ticks or not _SAYS_PERCENT.search(label) or not _has_only_fractions(value):
        return False
    ours = question.own_captions
    about = " ".join([work.bundle.prompts.get(question.id, ""), ours.x_label, ours.y_label])
    # The right percentages may all be below 1.
    are_small_percentages = _has_only_fractions(question.right) and (
        _SAYS_PERCENT.search(about) or any_has(_HUNDRED, work.own_statements(question))
    )
    return not are_small_percentages


def _has_only_fractions(figure: Value) -> bool:
    return all(abs(each.values).max() <= 1 for each in getattr(content_of(figure), "series", ()))


def _has_swapped_classes(question: FigureQuestion, value: Value) -> bool:
    """Whether a heatmap of the classes 0 and 1 calls them "sick" and "not sick", or "yes" and "no", in that order."""
    theirs, ours = (
        [each for each in getattr(content_of(figure), "series", ()) if each.kind in (HEATMAP, IMAGE)]
        for figure in (value, question.right)
    )
    if not (len(theirs) == len(ours) == 1 and set(ours[0].names) <= {"0", "1", "false", "true"}):
        return False
    is_in_order = np.array_equal(theirs[0].values, ours[0].values)
    pairs = (names for names in (theirs[0].names, theirs[0].columns) if len(names) == 2)
    return is_in_order and any(_NEGATIVE.search(second) and not _NEGATIVE.search(first) for first, second in pairs)


def _names_another_statistic(label: str, about: str) -> bool:
    """Whether the label says "mean", "median" or "total", where the question is about another of those."""
    theirs, ours = ({name for name, words in _STATISTICS.items() if re.search(words, text)} for text in (label, about))
    if re.search(r" (hist|histogram|count|size|number) ", about):  # "Total orders" will do for a count.
        theirs -= {"total"}
    if re.search(r" (box|boxplot|violin|violinplot) ", about):  # These draw a median, and may draw a mean.
        return False
    return bool(theirs and ours and theirs.isdisjoint(ours))


def _calls_averages_counts(theirs: str, ours: str) -> bool:
    """Whether the label speaks of a count, and has no word of the solution's, which speaks of an average."""
    is_a_count = re.search(r"^ (number of|count|frequency) ", theirs) and not _AVERAGE.search(theirs)
    return bool(is_a_count and _AVERAGE.search(ours)) and set(theirs.split()).isdisjoint(ours.split())


def _is_a_summary(question: Question) -> bool:
    """Whether an earlier answer is a model or a small table, so that a figure's label may name what it sums up."""
    return question.KIND == "model" or (
        question.IS_CAPTURED_WHOLE and count_of(content_of(question.right)) <= _LARGEST_SUMMARY
    )


def _words(text: str) -> str:
    """Returns the text's words in the singular and in lower case, with a space on both sides of each."""
    return f" {' '.join(word.removesuffix('s') for word in re.findall(r'[a-z]{2,}', text.lower()))} "
