"""The ways in which courses write tests. Each has a solution, its test, another right answer and a wrong one."""

from typing import NamedTuple


class Style(NamedTuple):
    solution: str
    test: str
    other: str
    wrong: str
    given: str = ""
    in_kernel: bool = False


STYLES = {
    "type": Style("n = 3", "assert type(n) is int and n == 3", "n = 1 + 2", "n = 3.0"),
    "numpy_scalar": Style(
        "m = np.float32(1.5)", "assert isinstance(m, np.float32)", "m = np.ones(1, 'f4')[0]", "m = 1.5"
    ),
    "is_set": Style("flag = None", "assert 'flag' in dir() and 'temp' not in globals()", "flag = 0", "flog = 0"),
    "keyword": Style(
        "def scale(x, *, by=2): return x * by",
        "assert scale(2) == 4 and scale(2, by=5) == 10",
        "import functools\nscale = functools.partial(lambda x, by: x * by, by=2)",
        "def scale(x, by=2): return x * 2",
    ),
    "raises": Style(
        "def root(x):\n    if x < 0: raise ValueError('negative')\n    return x ** .5",
        "import pytest\nwith pytest.raises(ValueError, match='negative') as e:\n    root(-1)",
        "class Bad(ValueError): pass\ndef root(x): raise Bad('a negative number')",
        "def root(x): raise TypeError('negative')",
    ),
    "own_error": Style(
        "class Empty(Exception): pass\ndef first(xs): raise Empty('none')",
        "try:\n    first([])\nexcept Empty as error:\n    assert str(error) == 'none'\nelse:\n    assert False",
        "class Empty(IndexError):\n    def __str__(self): return 'none'\ndef first(xs): raise Empty",
        "class Empty(Exception): pass\ndef first(xs): return xs[0]",
    ),
    "warns": Style(
        "import warnings\ndef old(): warnings.warn('old', DeprecationWarning)",
        "import pytest\nwith pytest.warns(DeprecationWarning):\n    old()",
        "from warnings import warn\nold = lambda: warn(DeprecationWarning('x'))",
        "def old(): pass",
    ),
    "generator": Style(
        "def count(n):\n    while n:\n        n -= (yield n) or 1",
        "g = count(9)\nassert (next(g), g.send(3), list(g)) == (9, 6, [5, 4, 3, 2, 1])\n"
        "import inspect, types\nassert isinstance(g, types.GeneratorType) or inspect.isgeneratorfunction(count)",
        "def count(n):\n    while n > 0:\n        step = yield n\n        n = n - (step or 1)",
        "def count(n):\n    for each in range(n, 0, -1): yield each",
    ),
    "iterable": Style(
        "def evens(n): return list(range(0, n, 2))",
        "assert list(evens(5)) == [0, 2, 4]",
        "def evens(n): return filter(lambda x: x % 2 == 0, range(n))",
        "def evens(n): return iter([1, 3])",
    ),
    "instance": Style(
        "class Stack:\n    def __init__(self): self.items = []\n    def push(self, x): self.items.append(x)\n"
        "    def __len__(self): return len(self.items)",
        "s = Stack()\ns.push(1)\ns.items.append(2)\nassert len(s) == 2 and s.items == [1, 2] and type(s) is Stack\n"
        "assert isinstance(s, Stack) and hasattr(s, 'push') and not hasattr(s, 'pop') and 'items' in vars(s)",
        "class Stack:\n    def __init__(self): self.items = list()\n    def push(self, x): self.items += [x]\n"
        "    __len__ = lambda self: len(self.items)",
        "class Stack:\n    def __init__(self): self.items = []\n    def push(self, x): pass\n"
        "    def __len__(self): return 2",
    ),
    "operators": Style(
        "from dataclasses import dataclass\n@dataclass\nclass V:\n    x: int\n"
        "    def __add__(self, o): return V(self.x + o.x)\n    def __rmul__(self, k): return V(k * self.x)",
        "assert V(1) + V(2) == V(3) != V(4) and (2 * V(2)).x == 4 and repr(V(1)) == 'V(x=1)'",
        "class V:\n    def __init__(self, x): self.x = x\n    def __add__(self, o): return V(o.x + self.x)\n"
        "    def __rmul__(self, k): return V(k * self.x)\n    def __repr__(self): return f'V(x={self.x})'\n"
        "    def __eq__(self, o): return isinstance(o, V) and o.x == self.x\n"
        "    def __ne__(self, o): return not self == o",
        "from dataclasses import dataclass\n@dataclass\nclass V:\n    x: int\n    def __add__(self, o): return self",
    ),
    "inheritance": Style(
        "class Animal: legs = 4\nclass Dog(Animal): 'A dog.'",
        "assert issubclass(Dog, Animal) and isinstance(Dog(), Animal) and Dog.legs == 4 and Dog.__doc__",
        "class Animal(object): legs = 2 + 2\nclass Pet(Animal): pass\nclass Dog(Pet): 'Woof'",
        "class Animal: legs = 4\nclass Dog:\n    'A dog.'\n    legs = 4",
    ),
    "context": Style(
        "class Gate:\n    def __enter__(self):\n        self.open = True\n        return self\n"
        "    def __exit__(self, *_): self.open = False",
        "with Gate() as gate:\n    assert gate.open\nassert not gate.open",
        "class Gate:\n    open = False\n    def __enter__(self):\n        self.open = 1\n        return self\n"
        "    def __exit__(self, a, b, c): del self.open",
        "class Gate:\n    open = True\n    def __enter__(self): return self\n    def __exit__(self, *_): pass",
    ),
    "named_tuple": Style(
        "def ends(xs): return min(xs), max(xs)",
        "assert ends([2, 1, 3]) == (1, 3) and ends([5])[0] == 5",
        "from collections import namedtuple\ndef ends(xs): return namedtuple('E', 'a b')(min(xs), max(xs))",
        "def ends(xs): return [min(xs), max(xs)]",
    ),
    "mapping": Style(
        "def tally(xs): return {x: xs.count(x) for x in xs}",
        "assert tally(list('aab')) == {'a': 2, 'b': 1} and isinstance(tally([]), dict)",
        "import collections\ndef tally(xs):\n    d = collections.defaultdict(lambda: 0)\n"
        "    for x in xs: d[x] += 1\n    return d",
        "def tally(xs): return dict.fromkeys(xs, 1)",
    ),
    "callback": Style(
        "def twice(f, x): return f(f(x))",
        "calls = []\ndef step(x):\n    calls.append(x)\n    return x + 1\n"
        "assert twice(step, 1) == 3 and calls == [1, 2]\n"
        "assert twice(np.sqrt, 16) == 2 and twice(str.upper, 'a') == 'A'",
        "def twice(f, x):\n    assert callable(f) and f.__name__\n    for _ in 'ab': x = f(x)\n    return x",
        "def twice(f, x): return f(x) + 1",
    ),
    "decorator": Style(
        "import functools\ndef loud(f): return functools.wraps(f)(lambda: f().upper())",
        "@loud\ndef greet(): return 'hi'\nassert greet() == 'HI' and greet.__name__ == 'greet'",
        "def loud(f):\n    def inner(): return f().upper()\n    inner.__name__ = f.__name__\n    return inner",
        "def loud(f): return lambda: f().upper()",
    ),
    "in_place": Style(
        "def order(xs):\n    xs.sort()\n    return xs",
        "xs = [2, 1]\nassert order(xs) is xs and xs == [1, 2]",
        "def order(xs):\n    xs[:] = sorted(xs)\n    return xs",
        "def order(xs): return sorted(xs)",
    ),
    "untouched": Style(
        "def centred(t): return t - t.mean()",
        "t = pd.DataFrame({'a': [1., 3]})\nassert centred(t).a.tolist() == [-1, 1] and t.a.tolist() == [1, 3]",
        "def centred(t):\n    t = t.copy()\n    t['a'] -= 2\n    return t",
        "def centred(t):\n    t['a'] -= t['a'].mean()\n    return t",
    ),
    "aliases": Style(
        "grid = [[0] * 2 for _ in 'ab']",
        "grid[0][0] = 1\nassert grid == [[1, 0], [0, 0]]",
        "grid = [[0, 0], [0, 0]]",
        "grid = [[0] * 2] * 2",
    ),
    "deep_copy": Style(
        "def copied(m): return [row[:] for row in m]",
        "m = [[1], [2]]\nc = copied(m)\nc[0][0] = 9\nassert m == [[1], [2]] and c[1] is not m[1]",
        "from copy import deepcopy as copied",
        "def copied(m): return m[:]",
    ),
    "nested_in_place": Style(
        "def tag(book): book['tags'].append('x')",
        "tags = []\ntag({'tags': tags})\nassert tags == ['x']",
        "def tag(book): book['tags'] += ['x']",
        "def tag(book): book['tags'] = book['tags'] + ['x']",
    ),
    "nested_untouched": Style(
        "def with_tag(book): return {**book, 'tags': [*book['tags'], 'x']}, 1",
        "tags = []\nnew, _ = with_tag({'tags': tags})\nassert new == {'tags': ['x']} and not tags",
        "def with_tag(book): return dict(tags=book['tags'] + ['x']), 1",
        "def with_tag(book):\n    book = dict(book)\n    book['tags'].append('x')\n    return book, 1",
    ),
    "array_copy": Style(
        "def tail(a): return a[2:].copy()",
        "a = np.arange(4)\ntail(a)[0] = 9\nassert a[2] == 2",
        "def tail(a): return a[[2, 3]]",
        "def tail(a): return a[2:]",
    ),
    "array_view": Style(
        "def column(a): return a[:, 1]",
        "a = np.zeros((2, 2))\ncolumn(a)[:] = 7\nassert a.tolist() == [[0, 7], [0, 7]]",
        "def column(a): return a.T[1]",
        "def column(a): return a[:, 1].copy()",
    ),
    "error_attributes": Style(
        "class Short(Exception):\n    def __init__(self, by): self.by, self.code = by, 4\n"
        "def pay(): raise Short(3) from KeyError()",
        "import pytest\nwith pytest.raises(Short) as e:\n    pay()\n"
        "assert (e.value.by, e.value.code) == (3, 4) and type(e.value.__cause__) is KeyError",
        "class Short(Exception):\n    code = 4\n    by = property(lambda self: self.args[0])\n"
        "def pay(): raise Short(3) from KeyError('k')",
        "class Short(Exception):\n    by, code = 3, 4\ndef pay(): raise Short(3)",
    ),
    "file_left_open": Style(
        "def content(name): return open(name).read()",
        "open('in.txt', 'w').write('abc')\nassert content('in.txt') == 'abc'",
        "import pathlib\ndef content(name): return pathlib.Path(name).read_text()",
        "def content(name): return ''",
    ),
    "context_function": Style(
        "import contextlib\ndef quiet(): return contextlib.suppress(KeyError)",
        "with quiet():\n    raise KeyError",
        "class quiet:\n    def __enter__(self): pass\n    def __exit__(self, kind, *_): return kind is KeyError",
        "import contextlib\ndef quiet(): return contextlib.suppress(OSError)",
    ),
    "global_state": Style(
        "total, log = 0, []\ndef add(x):\n    global total\n    total += x\n    log.append(x)",
        "add(2)\nadd(3)\nassert total == 5 and log == [2, 3]",
        "total, log = 0, []\ndef add(x):\n    global total, log\n    log = [*log, x]\n    total = sum(log)",
        "total, log = 0, []\ndef add(x): log.append(x)",
    ),
    "helper_deleted": Style(
        "def half(x): return x / 2\ndef quarter(x): return half(half(x))",
        "kept = half\ndel half\ntry:\n    quarter(4)\nexcept NameError:\n    pass\nelse:\n"
        "    raise AssertionError('use half')\nfinally:\n    half = kept\nassert quarter(4) == 1",
        "half = lambda x: x * .5\nquarter = lambda x: half(x) * .5",
        "def half(x): return x / 2\ndef quarter(x): return x / 4",
    ),
    "helper_mocked": Style(
        "def price(x): return net(x) * 2",
        "from unittest import mock\nwith mock.patch('__main__.net', return_value=7) as fake:\n"
        "    assert price(1) == 14\nfake.assert_called_once_with(1)\nassert price(1) == 4",
        "price = lambda x: 2 * net(x)",
        "def price(x): return (x + 1) * 2",
        given="def net(x): return x + 1",
    ),
    "typed_input": Style(
        "def age(): return int(input('Age? '))",
        "from unittest.mock import patch\nwith patch('builtins.input', side_effect=['41']):\n    assert age() == 41",
        "def age(): return round(float(input()))",
        "def age(): return input()",
    ),
    "printed": Style(
        "def hello(name): print('Hello,', name)",
        "import contextlib, io\nwith contextlib.redirect_stdout(io.StringIO()) as out:\n    hello('Bo')\n"
        "assert out.getvalue() == 'Hello, Bo\\n'",
        "import sys\ndef hello(name): sys.stdout.write(f'Hello, {name}\\n')",
        "def hello(name): return f'Hello, {name}'",
    ),
    "file_written": Style(
        "open('out.txt', 'w').write('done')",
        "import os\nassert os.path.exists('out.txt') and open('out.txt').read() == 'done'",
        "import pathlib\npathlib.Path('out.txt').write_text('done')",
        "open('out.txt', 'w').write('nearly')",
    ),
    "file_given": Style(
        "def shout(source, target): open(target, 'w').write(open(source).read().upper())",
        "import os, tempfile\nfolder = tempfile.mkdtemp()\n"
        "a, b = os.path.join(folder, 'a'), os.path.join(folder, 'b')\n"
        "with open(a, 'w') as f:\n    f.write('x')\nshout(a, b)\nassert open(b).read() == 'X'",
        "from pathlib import Path\ndef shout(a, b): Path(b).write_text(Path(a).read_text().upper())",
        "def shout(source, target): open(target, 'w').write(open(source).read())",
    ),
    "stream": Style(
        "def lines(f): return len(f.readlines())",
        "import io\nassert lines(io.StringIO('a\\nb\\n')) == 2",
        "def lines(f): return sum(1 for _ in f)",
        "def lines(f): return len(f.read())",
    ),
    "seeded": Style(
        "def roll(): return np.random.randint(100), random.randint(0, 99)",
        "np.random.seed(1)\nrandom.seed(1)\nassert roll() == (37, 17)\nassert np.random.randint(100) == 12",
        "def roll(): return int(np.random.randint(0, 100)), random.randrange(100)",
        "def roll(): return np.random.randint(10), random.randint(0, 99)",
    ),
    "generator_given": Style(
        "def draw(rng): return rng.integers(10, size=3)",
        "assert (draw(np.random.default_rng(0)) == np.random.default_rng(0).integers(10, size=3)).all()",
        "def draw(rng): return rng.integers(0, 10, 3)",
        "def draw(rng): return rng.integers(5, size=3)",
    ),
    "frame": Style(
        "days = pd.DataFrame({'k': pd.Categorical(['a', 'b'])}, pd.date_range('2020', periods=2))",
        "want = pd.DataFrame({'k': pd.Categorical(['a', 'b'])}, pd.date_range('2020', periods=2))\n"
        "pd.testing.assert_frame_equal(days, want)",
        "days = pd.DataFrame({'k': list('ab')}, pd.date_range('2020-01-01', '2020-01-02')).astype('category')",
        "days = pd.DataFrame({'k': ['a', 'b']}, pd.date_range('2020', periods=2))",
    ),
    "dtypes": Style(
        "kinds = pd.DataFrame({'a': [1], 'b': [.5]}).dtypes",
        "assert kinds['a'] == np.int64 and list(kinds.index) == ['a', 'b'] and str(kinds['b']) == 'float64'",
        "kinds = pd.Series({'a': np.dtype('i8'), 'b': np.dtype(float)})",
        "kinds = pd.DataFrame({'a': [1.], 'b': [.5]}).dtypes",
    ),
    "estimator": Style(
        "model = LinearRegression().fit([[0], [1]], [1, 3])",
        "assert type(model) == LinearRegression and isinstance(model, LinearRegression)\n"
        "assert type(model) is LinearRegression\n"
        "assert np.allclose(model.coef_, 2) and np.allclose(model.predict(np.array([[2]])), 5)",
        "model = LinearRegression(n_jobs=1)\nmodel.fit([[0], [2]], [1, 5])",
        "model = LinearRegression(fit_intercept=False).fit([[0], [1]], [1, 3])",
        given="from sklearn.linear_model import LinearRegression",
    ),
    "axes": Style(
        "def chart():\n    plt.plot([1, 2], [3, 4])\n    plt.title('Rain')",
        "chart()\nax = plt.gca()\nassert isinstance(ax, plt.Axes) and ax.get_title() == 'Rain'\n"
        "assert len(ax.lines) == 1 and list(ax.lines[0].get_ydata()) == [3, 4]\nplt.close()",
        "def chart():\n    _, ax = plt.subplots()\n    pd.Series([3, 4], [1, 2]).plot(ax=ax, title='Rain')",
        "def chart(): plt.plot([1, 2], [3, 4])",
        given="import matplotlib.pyplot as plt",
    ),
    "source": Style(
        "def total_of(xs): return sum(xs)",
        "import inspect\nassert 'for ' not in inspect.getsource(total_of)\n"
        "assert list(inspect.signature(total_of).parameters) == ['xs']",
        "def total_of(xs):\n    return np.sum(xs)",
        "def total_of(xs): return sum(x for x in xs)",
    ),
    "imports": Style("import statistics as st", "assert st.mean([1, 3]) == 2", "st = __import__('statistics')", "pass"),
    "nose": Style(
        "def inverse(x): return 1 / x",
        "from nose.tools import assert_almost_equal, assert_raises, eq_\neq_(inverse(1), 1)\n"
        "assert_almost_equal(inverse(3), .33333333)\nassert_raises(ZeroDivisionError, inverse, 0)",
        "inverse = lambda x: x ** -1",
        "def inverse(x): return 1 / x if x else 0",
    ),
    "unittest": Style(
        "def cube(x): return x ** 3",
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(cube(2), 8)\n"
        "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(T))",
        "cube = lambda x: x * x * x",
        "def cube(x): return 3 * x",
    ),
    "given_checker": Style(
        "area = 12",
        "checker.assertEqual(area, 12)\nclose(area, 12)",
        "area = 3 * 4",
        "area = 7",
        given="import unittest\nchecker = unittest.TestCase()\ntol = 1e-6\ndef close(a, b): assert abs(a - b) < tol",
    ),
    "noisy": Style(
        "def logged(x): return x",
        "assert logged(1) == 1",
        "import sys, warnings\ndef logged(x):\n    warnings.warn('!')\n    print('!', file=sys.stderr)\n    return x",
        "def logged(x): print(x)",
    ),
    "own_module": Style(
        "open('mine.py', 'w').write('def one(): return 1')",
        "from mine import one\nassert one() == 1",
        "open('mine.py', 'w').write('one = lambda: 2 - 1')",
        "open('mine.py', 'w').write('def one(): return 2')",
    ),
    "view": Style(
        "def head(a): return a[:2].copy()",
        "a = np.arange(4)\nassert not np.shares_memory(a, head(a))",
        "def head(a): return np.array(a[:2])",
        "def head(a): return a[:2]",
        in_kernel=True,
    ),
    "library_banned": Style(
        "def middle(xs): return sorted(xs)[len(xs) // 2]",
        "saved = np.median\nnp.median = None\ntry:\n    assert middle([3, 1, 2]) == 2\nfinally:\n    np.median = saved",
        "def middle(xs): return np.sort(xs)[1]",
        "def middle(xs): return np.median(xs)",
        in_kernel=True,
    ),
    "subclassed": Style(
        "class Shape:\n    def double(self): return 2 * self.area()",
        "class Unit(Shape):\n    def area(self): return 1\nassert Unit().double() == 2",
        "class Shape:\n    double = lambda self: self.area() + self.area()",
        "class Shape:\n    def double(self): return self.area()",
        in_kernel=True,
    ),
    "pickled": Style(
        "import pickle\nopen('m.pkl', 'wb').write(pickle.dumps(np.arange(2)))",
        "import pickle\nassert pickle.load(open('m.pkl', 'rb')).tolist() == [0, 1]",
        "pd.to_pickle(np.array([0, 1]), 'm.pkl')",
        "pd.to_pickle(np.array([1, 1]), 'm.pkl')",
        in_kernel=True,
    ),
    "magic": Style(
        "word = 'hi'", "said = !echo hi\nassert said[0] == word", "word = 'h' + 'i'", "word = ''", in_kernel=True
    ),
}
