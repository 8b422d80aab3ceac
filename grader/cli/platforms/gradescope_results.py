"""Puts marks into the form of Gradescope's results.json."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from grader.cli.platforms.question_titles import question_title
from grader.common.results import Mark, Result


def results_json(
    results: Sequence[Result],
    shown_at_once: Collection[str],
    problems: Mapping[str, str],
    notes: Sequence[str],
    penalties: Sequence[tuple[str, float]] = (),
) -> dict[str, Any]:
    """Returns a test for each question. `problems` says, by exercise, why there is no notebook to mark.

    Students see the tests of an exercise only after grades are published, unless it is in `shown_at_once`. They always
    see `notes`. No test is `hidden`, because Gradescope shows no total to a student who has a test that they can't see.
    """
    tests: list[dict[str, Any]] = [
        {"name": name, "score": 0, "status": "failed", "output": problem, "visibility": "visible"}
        for name, problem in problems.items()
    ]
    lines = [*notes, *problems.values()]
    for result in results:
        visibility = "visible" if result.exercise in shown_at_once else "after_published"
        tests += [test | {"output_format": "text", "visibility": visibility} for test in _tests(result)]
    for reason, points in penalties:  # Its size can tell the score, so it is shown no earlier than that.
        is_shown = all(result.exercise in shown_at_once for result in results)
        penalty = {"name": "Late penalty", "score": -round(points, 6), "max_score": 0, "output": reason}
        tests.append(penalty | {"visibility": "visible" if is_shown else "after_published"})
        lines.append(reason)
    undecided = [test for test in tests if "score" not in test]
    # That an answer is undecided may tell that the rest of it is right, so it is as secret as the test.
    if shown := [each["name"] for each in undecided if each["visibility"] == "visible"]:
        lines.append(f"The score is not final. It doesn't yet include: {', '.join(shown)}.")
    return {
        # Gradescope needs a total if any test has no score.
        **({"score": round(sum(test.get("score", 0) for test in tests), 6)} if undecided else {}),
        "output": "\n".join(lines),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
    }


def _tests(result: Result) -> list[dict[str, Any]]:
    notes = {"name": f"{result.exercise}: notes", "score": 0, "max_score": 0, "output": "\n".join(result.notes)}
    tests = [_test(result.exercise or "", mark) for mark in result.questions]
    return [notes, *tests] if result.notes else tests


def _test(exercise: str, mark: Mark) -> dict[str, Any]:
    name = question_title(exercise, mark, is_undecided=mark.score is None and not mark.by_person)
    for_a_person = {"name": name, "output": f"{mark.feedback}\n\n{mark.answer}".strip()}
    if mark.score is None and not mark.by_person:
        return for_a_person | {"tags": ["to_review"]}
    if mark.by_person or mark.verdict == "to_review":  # It has no points, or has them in a manually graded question.
        return for_a_person | {"score": 0, "max_score": 0}
    return {
        "name": name,
        "score": mark.score,
        "max_score": 0 if mark.extra_credit else mark.max_score,
        "status": "passed" if mark.verdict in ("correct", "carried") else "failed",
        "output": f"{mark.feedback}\n{mark.hint}".strip(),
    }
