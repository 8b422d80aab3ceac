"""A replacement for `nose.tools`, which many older tests import. nose itself doesn't run on today's Python."""

import re
import sys
import unittest
from functools import cache
from types import ModuleType

_FORMER_NAMES = {
    "ok_": "assert_true",
    "eq_": "assert_equal",
    "assert_equals": "assert_equal",
    "assert_not_equals": "assert_not_equal",
    "assert_almost_equals": "assert_almost_equal",
    "assert_not_almost_equals": "assert_not_almost_equal",
    "assert_raises_regexp": "assert_raises_regex",
}


@cache
def install() -> None:
    """Makes `nose.tools` importable, with unittest's assertions under nose's names."""
    nose, tools, case = ModuleType("nose"), ModuleType("nose.tools"), unittest.TestCase()
    asserts = (name for name in dir(case) if re.fullmatch(r"assert[A-Z]\w+", name))
    vars(tools).update({re.sub("(?=[A-Z])", "_", name).lower(): getattr(case, name) for name in asserts})
    vars(tools).update({former: vars(tools)[name] for former, name in _FORMER_NAMES.items()})
    vars(nose)["tools"] = tools
    sys.modules.setdefault("nose", nose)
    sys.modules.setdefault("nose.tools", tools)
