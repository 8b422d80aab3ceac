"""Works around a fault in CPython's parser that shows only when threads parse at the same time.

In Python 3.11.5 and some later releases, all threads share one counter of depth while they build a syntax tree. If a
garbage collection lets another thread parse meanwhile, the first thread fails with a `SystemError`. Nothing is
damaged, so parsing again is enough.
"""

import ast
import functools
from typing import Any

_RETRIES = 10


@functools.cache
def retry_interrupted_parses() -> None:
    """Wraps `ast.parse` for this process, so that libraries gain too. A second call does nothing."""
    parse = ast.parse

    @functools.wraps(parse)
    def parse_until_undisturbed(*arguments: Any, **options: Any) -> Any:
        for _ in range(_RETRIES):
            try:
                return parse(*arguments, **options)
            except SystemError as error:
                if "AST constructor recursion depth mismatch" not in str(error):
                    raise
        return parse(*arguments, **options)

    vars(ast)["parse"] = parse_until_undisturbed
