"""How well the copying report tells disguised copies from independent work, and what it costs."""

import ast
import json
import random
import time
import warnings
from statistics import fmean

from grader.common.base import Cell
from grader.common.results import Result
from grader.gradebook.similarity.pairs import ClassComparison
from tests.support.disguised_copies import disguised

_CLASSES = 20


def copying(_, options):
    """Classes of 60 with 6 disguised copies, from right programs that differ by more than names and layout."""
    warnings.simplefilter("ignore", SyntaxWarning)
    tasks = json.loads((options.corpus / "programs.json").read_bytes())["questions"]
    for names in (list(tasks), list(tasks)[:3], *([each] for each in tasks)):
        counts = [_one_class([tasks[each] for each in names], random.Random(seed)) for seed in range(_CLASSES)]
        found, others, short = (fmean(each) for each in zip(*counts, strict=True))
        met = sum(found >= 5 and others <= 2 for found, others, _ in counts)
        print(
            f"{', '.join(names)}: {found:.1f} of 6 copies and {others:.1f} other pairs (at most"
            f" {max(each[1] for each in counts)}); {short:.0f} too short; {met} of {_CLASSES} classes meet the target"
        )
    chance = random.Random(0)
    for size in (300, 3000):
        notebooks = [
            [Cell("code", disguised(chance.choice(each["correct"])["source"], chance)) for each in tasks.values()]
            for _ in range(size)
        ]
        start = time.perf_counter()
        found = _compared(notebooks, tasks.values())
        print(
            f"{size} notebooks, among which programs repeat: {time.perf_counter() - start:.1f} s,"
            f" {len(found.likenesses)} pairs and {len(found.groups)} groups"
        )
    for size, copiers in ((10, 3), (20, 5), (20, 10), (60, 5), (60, 20)):
        counts = [_with_copiers(list(tasks.values()), size, copiers, random.Random(seed)) for seed in range(_CLASSES)]
        found, others = map(sum, zip(*counts, strict=True))
        print(
            f"{copiers} of {size} share two programs: a group in {found} of {_CLASSES} classes; {others} "
            "others in groups"
        )


def _with_copiers(tasks, size, copiers, chance):
    """Returns whether the ring is listed whole, and how many other students are in any group."""
    programs = [[each["source"] for each in chance.sample(task["correct"], size)] for task in tasks]
    asked = [function.name for each in tasks for function in ast.parse(each["reference"]).body]
    for sources in chance.sample(programs, 2):
        sources[1:copiers] = [disguised(sources[0], chance, asked) for _ in range(1, copiers)]
    groups = _compared([[Cell("code", each) for each in own] for own in zip(*programs, strict=True)], tasks).groups
    outsiders = {member for each in groups for member in each.members if member >= copiers}
    return any(set(range(copiers)) <= set(each.members) for each in groups), len(outsiders)


def _one_class(tasks, chance):
    notebooks = [
        [Cell("code", each["source"]) for each in programs]
        for programs in zip(*(chance.sample(each["correct"], 54) for each in tasks), strict=True)
    ]
    asked = [function.name for each in tasks for function in ast.parse(each["reference"]).body]
    for original in notebooks[:6]:
        cells = [Cell("code", disguised(each.source, chance, asked)) for each in original]
        notebooks.append(chance.sample(cells, len(cells)))
    comparison = _compared(notebooks, tasks)
    pairs, planted = {each.pair for each in comparison.listed_pairs()}, {(at, 54 + at) for at in range(6)}
    return len(pairs & planted), len(pairs - planted), comparison.too_short


def _compared(notebooks, tasks):
    functions = (function for each in tasks for function in ast.parse(each["reference"]).body)
    stub = [Cell("code", f"def {each.name}({ast.unparse(each.args)}): ...") for each in functions]
    stub += [Cell("code", each["given"]) for each in tasks]
    solved = [Cell("code", each["reference"]) for each in tasks]
    return ClassComparison([Result()] * len(notebooks), notebooks.__getitem__, stub, solved)
