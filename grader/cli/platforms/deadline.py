"""Grades within the time that a platform allows, since it gives no result at all to an autograder that overruns."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from grader.common.results import Mark, Result
from grader.execution.runner import Cancelled
from grader.marking.keys import Key

OUT_OF_TIME = "The autograder's time ran out before this notebook was marked. A person will mark it."


def graded_by(deadline: float, jobs: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """Runs the jobs in turn, and returns the results that are ready by `deadline`, a time of `time.monotonic`.

    The work is done in a thread, so that nothing in it can hold up the answer. Closing its runner ends that thread.
    """
    results: dict[str, Result] = {}
    faults: list[Exception] = []

    def work() -> None:
        with suppress(Cancelled):
            try:
                for name, job in jobs.items():
                    results[name] = job()
            except Exception as fault:
                faults.append(fault)

    (thread := threading.Thread(target=work, daemon=True)).start()
    thread.join(max(deadline - time.monotonic(), 0))
    if faults:
        raise faults[0]
    return dict(results)


def left_unmarked(key: Key) -> Result:
    """Returns the result of a notebook that wasn't finished in time. No question has a score, so none has a zero."""
    marks = (
        Mark(
            question.id,
            "to_review",
            None,
            question.points,
            feedback=OUT_OF_TIME,
            kind=question.kind,
            extra_credit=question.is_extra,
        )
        for question in key.questions
    )
    return Result(exercise=key.exercise, max_score=key.points, questions=tuple(marks))
