"""Recognises a fitted model that may be the solution's, though its coefficients aren't the same.

scikit-learn keeps no data with a model, so only coefficients can be compared. Scaling changes those without changing
any prediction, and two solvers stop at slightly different places.
"""

import re

import numpy as np

from grader.common.plain_values import Typed, Value
from grader.grading.question_code import NotebookCode
from grader.notebooks.dataflow.statements import any_has
from grader.questions.base import Question
from grader.values.conversion import content_of
from grader.values.fits import Fit

_LIBRARIES = {"sklearn": ("scikit-learn", r"(?i)scikit|sklearn"), "statsmodels": ("statsmodels", r"(?i)statsmodels")}
_HAS_NO_PENALTY = re.compile(
    r"\bLinearRegression\(|\bLogisticRegression\(.*(penalty=None|penalty='none'|C=(\w+\.inf|float|\d{6}|1e\+))"
)
_SCALES = re.compile(r"Scaler\(")
_RULES_OUT_SCALING = re.compile(
    r"(?i)(\bun-?|(\b(no|not|without)|n.t) (\w+ )?(re)?)(scal|standardi)|original (units|scale)"
)
_IS_SOLVED_BY_STEPS = re.compile(r"(?i)logi[st]|binomial|poisson")  # Least squares has one exact solution.
_SOLVER = re.compile(r"\b(?:solver|tol)=(?!'lbfgs')[^,)]+")
_NAMES_THE_SOLVER = re.compile(r"(?i)\b(solver|tol|defaults?|liblinear|lbfgs|newton|saga?)\b")
_NEARLY = 0.02


def how_a_model_misses(question: Question, value: Value, work: NotebookCode) -> str:
    """Returns the rest of a sentence that begins with the model's name, or "" if the model is plainly wrong."""
    own, solution = work.own_statements(question), work.solution_code.own_statements(question)
    prompt = work.bundle.prompts.get(question.id, "")
    is_scaled = any_has(_SCALES, own) and not any_has(_SCALES, solution) and not _RULES_OUT_SCALING.search(prompt)
    if is_scaled and any_has(_HAS_NO_PENALTY, own) and any_has(_HAS_NO_PENALTY, solution):
        return "is fitted to scaled features, which the prompt leaves open"
    theirs, ours = content_of(value), content_of(question.right)
    if not (isinstance(theirs, Fit) and isinstance(ours, Fit)) or theirs.learned.shape != ours.learned.shape:
        return ""
    if not any_has(_IS_SOLVED_BY_STEPS, solution) or library_lacking(question, work):
        return ""
    if not np.allclose(theirs.learned, ours.learned, _NEARLY, 0):
        return ""
    solvers = [_SOLVER.findall(" ".join(each.text for each in side)) for side in (own, solution)]
    has_own_solver = solvers[0] != solvers[1] and not _NAMES_THE_SOLVER.search(prompt)
    is_other = has_own_solver or _library_of(value) != _library_of(question.right)
    return "is nearly the solution's fit, and comes from another solver" if is_other else ""


def library_lacking(question: Question, work: NotebookCode) -> str:
    """Returns the library that the prompt names and the solution uses, if the student's model is from another.

    A prompt that names both libraries is taken to allow either.
    """
    answer, ours = work.run.answers.get(question.id), _library_of(question.right) if question.KIND == "model" else ""
    if not (answer and ours) or _library_of(answer.value) in (ours, ""):
        return ""
    name, wording = _LIBRARIES[ours]
    prompt = work.bundle.prompts.get(question.id, "")
    return (
        name if re.search(wording, prompt) and not re.search(_LIBRARIES[_library_of(answer.value)][1], prompt) else ""
    )


def _library_of(value: Value) -> str:
    return value.adapter if isinstance(value, Typed) and value.adapter in _LIBRARIES else ""
