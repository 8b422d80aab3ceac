"""SymPy's expressions are equal when they are mathematically equal."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.common.base import GraderError
from grader.common.plain_values import Seq, Typed
from grader.common.run_protocol import Answer, Run
from grader.marking.evidence import Evidence
from grader.marking.keys import Key
from grader.marking.marks import mark
from grader.values.conversion import restore
from tests.support.answers import asked, crossed, marked, verdict
from tests.support.forgeries import tampered

x, y, t, C1 = sp.symbols("x y t C1")
p, n, k = sp.Symbol("x", positive=True), sp.Symbol("n", integer=True, positive=True), sp.Symbol("k", integer=True)
f = sp.Function("f")
expressions = st.recursive(
    st.sampled_from([x, y, x + 2, y - sp.Rational(1, 3), sp.pi * x]),
    lambda inner: st.one_of(
        st.builds(sp.Add, inner, inner),
        st.builds(sp.Mul, inner, inner),
        inner.map(lambda each: 1 / (each**2 + 1)),
        inner.map(sp.sin),
    ),
    max_leaves=4,
)


@pytest.mark.slow
@given(expressions, st.sampled_from([sp.expand, sp.factor, sp.together, sp.expand_trig, lambda e: e.rewrite(sp.exp)]))
@settings(max_examples=25)
def test_an_expression_equals_any_rewriting_of_it_and_no_change(expression, rewrite):
    question = asked(expression)
    assert marked(rewrite(expression), question).verdict == "correct"
    for changed in (expression + x / 10**6, expression + 1, -expression, expression.subs({x: t, y: C1})):
        assert marked(changed, question).verdict == "wrong"
    assert restore(crossed(expression)) == expression


@pytest.mark.parametrize(
    ("answer", "solution", "is_right"),
    [
        (sp.sin(x) ** 2 + sp.cos(x) ** 2, sp.Integer(1), True),
        ((x + 1) ** 2 - x**2 - 2 * x - 1, 0, True),
        (sp.sin(2 * x) - 2 * sp.sin(x) * sp.cos(x), 0, True),
        ((x**2 - 1) / (x - 1), x + 1, True),
        (sp.sqrt(x**2), x, False),
        (sp.sqrt(x**2), p, True),
        (sp.log(x) + sp.log(y), sp.log(x * y), True),
        (sp.log(sp.Abs(x)), sp.log(x), True),
        (sp.sqrt(x - 1), sp.sqrt(1 - x), False),
        (sp.exp(-sp.I * x), sp.cos(x) + sp.I * sp.sin(x), False),
        (0.5 * x**2, x**2 / 2, True),
        (0.333 * x**3, x**3 / 3, False),
        (x - x**3 / 6, sp.series(sp.sin(x), x, 0, 5), True),
        (x - x**3 / 6, sp.series(sp.sin(x), x, 0, 7), False),
        (n * (n + 1) / 2, sp.Sum(k, (k, 1, n)), True),
        (sp.Sum(k, (k, 1, n)), n * (n + 1) / 2, False),
        (sp.Derivative(x**x, x), sp.diff(x**x, x), False),
        (sp.Integral(x, (x, 0, 1)), sp.Rational(1, 2), False),
        (sp.Abs(x) < 2, sp.solve(x**2 < 4, x), True),
        (sp.solveset(x**2 < 4, x, sp.Reals), sp.solve(x**2 < 4, x), True),
        ((x >= -2) & (x <= 2), sp.solve(x**2 < 4, x), False),
        ((2 * y > 0) & (y < x), (x > y) & (y > 0), True),
        ((y > 0) | (y < x), (x > y) & (y > 0), False),
        ({"y": 1, "x": 2}, sp.solve([x + y - 3, x - y - 1]), True),
        (sp.cos(sp.pi * sp.Symbol("n")), (-1) ** n, True),
        (sp.Piecewise((x, x > 0), (-x, True)), sp.Abs(x), True),
        (sp.Poly(x**2 - 1, x), (x - 1) * (x + 1), True),
        (sp.diff(f(x) * x, x), x * f(x).diff(x) + f(x), True),
        (x * f(x).diff(x), x * f(x).diff(x) + f(x), False),
        (1.414, sp.sqrt(2), True),
        (2 / sp.sqrt(2), sp.sqrt(2), True),
        (sp.Rational(355, 113), sp.pi, False),
        (sp.Rational(1, 4), 0.25, True),
        (sp.Integer(2) ** 70 + 1, 2**70, False),
        (sp.oo, sp.oo, True),
        (-sp.oo, sp.oo, False),
        ("x**2", x**2, False),
        (4, x**2, False),
        ([sp.I, 1 / sp.I], sp.solveset(x**2 + 1, x), True),
        ({(1 + sp.sqrt(y)) ** 2, x}, sp.FiniteSet(x, 1 + y + 2 * sp.sqrt(y)), True),
        ({y: x / 2, t: 1}, {t: 1, y: 0.5 * x}, True),
        ({t: x / 2, y: 1}, {t: 1, y: 0.5 * x}, False),
        (sp.Matrix([[x * (x + 1), 0], [1, y]]), sp.Matrix([[x**2 + x, 0], [1, y]]), True),
        (sp.Matrix([[x, 1], [0, y]]), sp.Matrix([[x, 0], [1, y]]), False),
        ([1, 2], sp.Matrix([1, 2]), True),
        (sp.Eq(2 * x, 2 * y - 2), sp.Eq(y, x + 1), True),
        (sp.Eq(y, x - 1), sp.Eq(y, x + 1), False),
        (sp.Eq(f(x), sp.exp(x) * C1), sp.dsolve(f(x).diff(x) - f(x)), True),
        (sp.Lt(4, 2 * x), x > 2, True),
        (x < 2, x > 2, False),
        (x >= 2, x > 2, False),
        (sp.Interval.open(0, 1), sp.Interval(0, 1), False),
        (sp.solveset(x**2 > 1, x, sp.Reals), sp.Interval.open(-sp.oo, -1) | sp.Interval.open(1, sp.oo), True),
    ],
)
def test_what_a_mathematician_would_say(answer, solution, is_right):
    assert (verdict(answer, solution) == "correct") == is_right


def tax(income, bound=50_000):
    return sp.Piecewise((0, income <= 10_000), ((income - 10_000) / 5, income <= bound), (income * 0.4 - 12_000, True))


@pytest.mark.parametrize(
    ("one", "other", "is_equal"),
    [
        (sp.Min(x, 100), sp.Min(x, 100.001), False),
        (sp.Min(x, 100), (x + 100 - sp.Abs(x - 100)) / 2, True),
        (sp.Min(x, 100), sp.Piecewise((x, x < 100), (100, True)), True),
        (sp.Max(x, -1000), x, False),
        (sp.Max(p, -1000), p, True),
        (sp.Max(x - 100, 0), sp.Integer(0), False),
        (sp.Max(x - 100, 0), sp.Max(x - 200, 0), False),
        (sp.Max(x - 100, 0), (x - 100) * sp.Heaviside(x - 100), True),
        (sp.Max(x - 100, 0), sp.SingularityFunction(x, 100, 1), True),
        (sp.Heaviside(x - 100), sp.Piecewise((1, x >= 100), (0, True)), True),
        (sp.sign(x / 1000 + 3) * x, x, False),
        (sp.Abs(3 * x - 500), 500 - 3 * x, False),
        (sp.sqrt((x - 100) ** 2), 100 - x, False),
        (sp.sqrt((x - 100) ** 2), sp.Abs(x - 100), True),
        (sp.Max(p, 1e-6), p, False),
        (x + sp.floor(sp.Abs(x) / 360), x, False),
        (sp.Mod(p, 360), p, False),
        (sp.Mod(x, 360), x - 360 * sp.floor(x / 360), True),
        (sp.ceiling(x / 60), -sp.floor(-x / 60), True),
        (sp.Piecewise((0, (x > 100) & (x < 100.5)), (x, True)), x, False),
        (sp.Piecewise((0, (x - 700) ** 2 < 1), (x, True)), x, False),
        (sp.Piecewise((0, (x > 1.001) & (x < 1.002)), (x, True)), x, False),
        (sp.Piecewise((n, n < 100), (0, True)), sp.Piecewise((n, n <= 100), (0, True)), False),
        (sp.Piecewise((n, n < 101), (0, True)), sp.Piecewise((n, n <= 100), (0, True)), True),
        (tax(x), tax(x, 60_000), False),
        (tax(x), (sp.Max(x - 10_000, 0) + sp.Max(x - 50_000, 0)) / 5, True),
        (sp.Min(x * y, 5000), x * y, False),
        (sp.Min(x + y, 100), x + sp.Min(y, 100 - x), True),
        (sp.Piecewise((0, (x > 100) & (y > 200) & (t < -50)), (x, True)), x, False),
        (sp.Min(sp.exp(x), 10**30), sp.exp(x), False),
        (sp.Min(x, 100) * (x - y) ** 5, sp.expand(sp.Min(x, 100) * (x - y) ** 5), True),
        (sp.exp(-sp.Abs(x)) * sp.cosh(x), (1 + sp.exp(-2 * sp.Abs(x))) / 2, True),
        (sp.Abs(sp.sin(x)), sp.sqrt(1 - sp.cos(x) ** 2), True),
        (sp.Abs(x) * (1 - sp.tanh(x) ** 2), sp.Abs(x) / sp.cosh(x) ** 2, True),
        (sp.Mod(n**5, 5), sp.Mod(n, 5), True),
        (sp.erf(sp.Min(x, 100) / 99), sp.erf(x / 99), False),
        (f(sp.Min(x, 100)), f(x), False),
        (sp.Eq(y, sp.Min(x, 100)), sp.Eq(y, x), False),
        (sp.Eq(y, sp.Min(x, 100)), sp.Eq(2 * sp.Min(x, 100), 2 * y), True),
        (sp.Matrix([sp.Min(x, 100), 1]), sp.Matrix([x, 1]), False),
    ],
)
@pytest.mark.slow
def test_formulas_are_compared_on_both_sides_of_the_breaks_of_either(one, other, is_equal):
    assert verdict(one, other) == verdict(other, one) == ("correct" if is_equal else "wrong")


def test_a_break_inside_an_identity_that_the_grader_lacks_goes_to_a_person():
    assert verdict([sp.gamma(sp.Abs(x) + 1), 1], [sp.Abs(x) * sp.gamma(sp.Abs(x)), 1]) == "to_review"


def test_a_formula_that_is_capped_or_cut_off_is_not_the_whole_one():
    assert verdict(x, sp.Min(x, 100)) == verdict(sp.Min(x, 100), x) == "wrong"
    assert verdict(sp.Piecewise((x, x < 100)), x) == "wrong"


@pytest.mark.slow
@given(
    st.sampled_from([x, 3 * x - 7, x / 50, x + y, x * y, x**3]),
    st.sampled_from([1, -1]),
    st.integers(25, 10**6),
    st.sampled_from([sp.Min, sp.Max, lambda a, b: sp.Abs(a - b), lambda a, b: a * sp.Heaviside(a - b) + 1]),
)
@settings(max_examples=8)
def test_a_formula_with_a_break_equals_its_pieces_and_no_other_break(inner, sign, bound, broken):
    real = {each: sp.Symbol(each.name, real=True) for each in (x, y)}
    question = asked(solution := broken(inner.subs(real), sign * bound))
    assert marked(solution.rewrite(sp.Piecewise), question).verdict == "correct"
    assert marked(broken(inner, sign * (bound + 1)), question).verdict == "wrong"


@pytest.mark.parametrize(
    "thing",
    [
        *(
            sp.Mul(2, x + 1, evaluate=False),
            p + sp.E + sp.I / 3,
            sp.Float("0.1", 30),
            f(x).diff(x),
            sp.Matrix([[x, 1]]),
        ),
        *(sp.Piecewise((x, x > 0), (0, True)), sp.Eq(x, 1), sp.Interval(0, sp.oo), sp.FiniteSet(1, x)),
    ],
)
def test_a_measure_gets_the_expression_as_it_was_written(thing):
    again = restore(crossed(thing))
    assert (type(again), again, str(again)) == (type(thing), thing, str(thing))


def test_no_text_of_a_student_is_evaluated(tmp_path):
    code = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    assert verdict(sp.Symbol(code), x) == verdict(code, x) == "wrong"
    for named in (sp.Symbol(code) + 1, sp.Function(code)(x)):
        with pytest.raises(ValueError, match="no name"):
            restore(crossed(named))
    steps = [Seq((Seq(("Symbol", "x", crossed({}))), Seq(("", name, 1)))) for name in ("sympify", "parse_expr", "S")]
    for forged in (
        Typed("sympy", "Matrix", (crossed([[code]]),)),
        *(Typed("sympy", "exact", (0, "", each)) for each in steps),
    ):
        with pytest.raises(ValueError, match=r"no matrix|no class"):
            restore(forged)
    assert not (tmp_path / "ran").exists()


@given(data=st.data(), thing=st.sampled_from([x + 1, sp.Eq(x, 1), sp.Interval(0, 1), sp.pi, sp.Min(x, 100)]))
@settings(max_examples=60)
def test_no_tampering_with_an_expression_breaks_marking(data, thing):
    run = Run({"x": Answer("x", data.draw(tampered(thing)))})
    (found,) = mark(Key("quiz", "Quiz", (asked(thing),)), (), Evidence({0: run}))
    assert found.feedback or found.verdict == "correct"


def test_what_has_no_value_is_refused_by_name():
    with pytest.raises(GraderError, match="a SymPy exp"):
        asked(sp.exp(-((x - 100) ** 2)))
    with pytest.raises(GraderError, match="a SymPy ConditionSet"):
        asked(sp.ConditionSet(x, sp.Eq(sp.cos(x), x), sp.Reals))


def test_an_unknown_function_gets_past_the_other_adapters():
    """Its class belongs to no module."""
    for library in ("matplotlib.figure", "sklearn"):
        pytest.importorskip(library)
    assert (verdict(f(x), f(x)), verdict(f(y), f(x))) == ("correct", "wrong")
