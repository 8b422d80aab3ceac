"""Makes the processor round another way. A result that then changes a lot is only rounding error."""

import ctypes
import os

_TOWARDS_ZERO = (0xC00, 0xC00000, 0x300)  # On x86, on Arm, and on Windows. Each refuses the others'.


def round_towards_zero() -> None:
    library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    if not any(library.fesetround(mode) == 0 for mode in _TOWARDS_ZERO):
        raise OSError("the rounding mode can't be set")
