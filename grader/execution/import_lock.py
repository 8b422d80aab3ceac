"""Makes the threads of this process import modules one thread at a time.

The grader imports its libraries late, so that commands start quickly, and its work runs in threads. Python locks each
module separately. When two threads enter a package with circular imports through different modules, as happens with
jupyter_client, pandas, SciPy and SymPy, each waits for a module that the other holds. Python then hands one of them a
half-made module, and its import fails. One lock around every import rules that out, also for the imports that
libraries make inside their own functions.
"""

import functools
import importlib
import threading
from typing import Any

# A module may wait, while it is imported, for a thread that imports too. That thread goes ahead after this long.
_PATIENCE_SECONDS = 60


@functools.cache
def serialise_imports() -> None:
    """Install the lock. Call this before starting threads; a second call does nothing."""
    # Both `import` and `importlib.import_module` call this function for a module that isn't loaded yet. Python has no
    # public hook that runs before it takes the module's own lock.
    machinery: Any = importlib.import_module("importlib._bootstrap")
    find_and_load, lock = machinery._find_and_load, threading.RLock()

    def find_and_load_in_turn(*arguments: Any) -> Any:
        has_lock = lock.acquire(timeout=_PATIENCE_SECONDS)
        try:
            return find_and_load(*arguments)
        finally:
            if has_lock:
                lock.release()

    machinery._find_and_load = find_and_load_in_turn
