"""The comments with which Otter marks single lines and regions of a cell."""

import re

_BEGIN = re.compile(r"(\s*)#+ ?BEGIN SOLUTION( NO PROMPT)?")
_END = re.compile(r"# ?END SOLUTION\s*$")
_DROPPED = re.compile(r"# (SOLUTION NO PROMPT|SEED|(BEGIN|END) PROMPT)\s*$")
_SECRET = re.compile(r"# ?SOLUTION")
_TARGET = re.compile(r"(\s*)([\w.]+(\[[^=]*\])*(\s*,\s*[\w.]+(\[[^=]*\])*)*\s*=(?!=))?")


def without_ignored(text: str) -> str:
    """Returns the text without the lines and regions that are marked `IGNORE`."""
    kept, is_open = [], False
    for line in text.split("\n"):
        if re.match(r"(?i)\s*#\s*BEGIN\s*IGNORE", line):
            is_open = True
        elif not is_open and not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
        is_open &= not line.rstrip().endswith("# END IGNORE")
    if is_open:
        raise ValueError("# BEGIN IGNORE is never closed. Add # END IGNORE in the same cell")
    return "\n".join(kept)


def stripped(text: str) -> tuple[str, str]:
    """Returns what students get of some code, with `...` for its solutions, and the lines that they don't get."""
    kept, secret, is_open = [], [], False
    for number, line in enumerate(text.split("\n"), 1):
        begin, end = _BEGIN.match(line), _END.search(line)
        if (begin and is_open) or (end and not is_open):
            raise ValueError(f"line {number} has {line.strip()!r} where the other of that pair is due")
        if begin or end:
            is_open = bool(begin)
            kept += [f"{begin[1]}..."] if begin and not begin[2] else []
        elif is_open or _DROPPED.search(line):
            secret.append(line)
        elif _SECRET.search(line) and (target := _TARGET.match(line)):
            secret.append(line)
            kept.append(f"{target[1]}{target[2]} ..." if target[2] else f"{target[1]}...")
        else:
            kept.append(line)
    if is_open:
        raise ValueError("# BEGIN SOLUTION is never closed. Add # END SOLUTION in the same cell")
    return "\n".join(kept), "\n".join(secret)
