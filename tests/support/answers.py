"""Asks a question and marks an answer in this process, with every value sent over the wire as kernels send it."""

import inspect

import msgspec

from grader.author import ask
from grader.common.plain_values import Value
from grader.common.run_protocol import Run, RunSpec
from grader.execution.kernel.solution_reporter import SolutionReporter
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from grader.questions.ask_arguments import Arguments
from grader.questions.registry import AnyQuestion, answer_in, call_answer, kind_for
from grader.student import practice_key
from grader.values.compare import Comparison
from grader.values.conversion import capture, content_of

_DEFAULTS = {name: each.default for name, each in inspect.signature(ask).parameters.items()}


def crossed(thing):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(capture(thing)), type=Value)


def compared(given, expected, **options):
    return Comparison(**options).difference(content_of(crossed(given)), content_of(crossed(expected)))


def asked(solution, **options):
    arguments, reports = Arguments(**_DEFAULTS | {"name": "x"} | options), []
    probe = SolutionReporter(RunSpec(role="key"), {"x": solution}, reports.append)
    probe.ask(kind_for(arguments, probe.namespace), arguments)
    return msgspec.msgpack.decode(reports[0].question, type=AnyQuestion)


def marked(given, question, cases=()):
    """The mark at grading. The student's own check must agree with it, wherever that has the values."""
    answer = answer_in({"x": given}, question.answer_spec())
    answer = call_answer(question.answer_spec(), given, cases) if cases else answer
    runs = {0: Run({"x": msgspec.msgpack.decode(msgspec.msgpack.encode(answer), type=type(answer))})}
    key = Key("quiz", "Quiz", (question,))
    (graded,) = mark(key, (), Evidence(runs))
    if not cases:
        (checked,) = mark(practice_key.decode(practice_key.encode(practice_key.practice_key(key))), (), Evidence(runs))
        assert checked.verdict == "to_review" or (checked.verdict, checked.mistake) == (graded.verdict, graded.mistake)
    return graded


def verdict(given, solution, **options):
    """Its mistake, if that has a name."""
    found = marked(given, asked(solution, **options), options.get("cases", ()))
    return found.mistake or found.verdict
