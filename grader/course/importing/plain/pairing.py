"""Lines a handout up with its solution. The cells in which they differ are the answers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from grader.common.base import GraderError
from grader.common.wording import clip
from grader.course.build.prompt_text import GAP
from grader.notebooks.ipynb import Node
from grader.notebooks.layout import is_a_hint, lines_of

_PLACEHOLDER = re.compile(
    r"(?i)(your|write|type|put|enter|insert)\b.{0,40}\b(answer|response|explanation|solution|code|text)\b.{0,30}"
    r"|(your |my )?(answer|response|solution)( here)?|(answer |code |solution )?(goes )?here|todo|tbd"
    r"|(answer )?double click.{0,40}|"
)
_OFFERS_ANOTHER_WAY = re.compile(r"(?i)\b(alternativ\w+|another (way|approach|solution|option))\b")
_TAGGED_AS_SOLUTION = re.compile(r"(?i)solution|answer|^(remove|hide)[-_]?(cell|input)?$")
# A course's own script may have made the handout, by lines that the build would take for the grader's markers.
_OWN_MARKER = re.compile(r"(?im)^[ \t]*##+ *((begin|end|start) +)?solutions?( +(begin|end|start)s?)?[ #]*$\n?")

_NUMBERED_HEADING = re.compile(r"(?im)^[#* ]+(exercise|question|task|problem|step) 0*(\d[\d.]*\d|\d)")
_SAME_HEADING = 0.3  # The likeness of two texts that share only that.
_LEAST_SHARE_PAIRED = 0.6  # of the handout's prompts


@dataclass(eq=False)
class Task:
    """One prompt of the handout. `doubt` says why the solution may not answer just that prompt."""

    prompt: str
    doubt: str = ""
    pieces: list["Piece"] = field(default_factory=list)

    @property
    def opening(self) -> str:
        """The start of the prompt's last numbered line, or else of its first line, by which an instructor knows it."""
        lines = [line for line in re.sub(r"[#*`]", "", self.prompt).splitlines() if line.strip()]
        start = max((at for at, line in enumerate(lines) if re.match(r"\s*([A-Za-z]+ )?\d+[.:)]", line)), default=0)
        return clip(" ".join(" ".join(lines[start:]).split()), 50)

    @property
    def is_solved(self) -> bool:
        return any(piece.solved.strip() for piece in self.pieces)

    @property
    def has_room(self) -> bool:
        """Whether the handout has a place for an answer: a cell with no code, or with a gap in its code."""
        sources = (piece.handed_out["source"] for piece in self.pieces if piece.number is not None)
        return any(not _code_lines(source) or GAP.search(source) or _ends_in_a_comment(source) for source in sources)


@dataclass(eq=False)
class Piece:
    """One cell of the exercise. Without a `task`, students are given it as it is."""

    handed_out: Node  # As the handout has it. It is empty where the handout has no cell for the answer.
    solved: str = ""
    task: Task | None = None

    @property
    def number(self) -> int | None:
        """The index of its cell in the handout."""
        return self.handed_out.get("index")

    @property
    def is_code(self) -> bool:
        return bool(self.handed_out["cell_type"] == "code")

    @property
    def source(self) -> str:
        return self.solved if self.task else self.handed_out["source"]


def handout_from_tags(solution: Sequence[Node]) -> list[Node] | None:
    """Returns the solution with each cell emptied that is tagged as a solution, or None if no cell is."""
    tagged = [
        any(_TAGGED_AS_SOLUTION.search(str(tag)) for tag in node["metadata"].get("tags", ())) for node in solution
    ]
    emptied = [node | {"source": ""} if is_tagged else node for node, is_tagged in zip(solution, tagged, strict=True)]
    return emptied if any(tagged) else None


def pieces_of(handout: Sequence[Node], solution: Sequence[Node]) -> list[Piece]:
    """Returns the exercise's cells in order. Raises `GraderError` if the two notebooks don't belong together."""
    _require_the_right_way_round(handout, solution)
    handout = [node | {"index": index} for index, node in enumerate(handout)]
    solution = [
        node | {"source": _OWN_MARKER.sub("", node["source"])} if node["cell_type"] == "code" else node
        for node in solution
    ]
    pairs = _paired(handout, solution)
    _require_a_match(handout, solution, pairs)
    builder, done = _Builder(), (0, 0)
    for theirs, ours in (*pairs, (len(handout), len(solution))):
        builder.add_gap(handout[done[0] : theirs], solution[done[1] : ours])
        if theirs < len(handout):
            builder.add_pair(handout[theirs], solution[ours])
        done = theirs + 1, ours + 1
    return builder.pieces


def plain_text(markdown: str) -> str:
    """Returns a prompt without its HTML tags, web addresses and folded hints."""
    text = re.sub(r"(?s)<details>.*?</details>", " ", markdown)
    return re.sub(r"</?[a-zA-Z][^<>]*>|\(?https?://\S+", " ", text).strip()


def comments_in(source: str) -> str:
    """Returns what a code cell's comments say, without placeholders and magics."""
    comments = (comment.strip("# ") for comment in re.findall(r"(?m)^\s*#(.*)", source))
    return "\n".join(each for each in comments if not _is_placeholder(each) and not each.startswith("%"))


class _Builder:
    """Collects the pieces from top to bottom, and gives each answer to the prompt above it."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.task = Task("")

    def add_pair(self, theirs: Node, ours: Node) -> None:
        """Adds a cell that both notebooks have, though the solution may have more in it."""
        if theirs["cell_type"] == "code":
            is_given = _code_lines(ours["source"]) == _code_lines(theirs["source"])
            is_given &= bool(_code_lines(ours["source"])) or lines_of(ours["source"]) <= lines_of(theirs["source"])
            if is_given:
                self.pieces.append(Piece(theirs))
            else:
                self._add_answer(theirs, ours["source"])
            return
        has_other_numbers = _numbers_in(theirs["source"]) - _numbers_in(ours["source"]) and (
            _numbers_in(ours["source"]) - _numbers_in(theirs["source"])
        )
        self._add_text(theirs, "its text has other numbers in the solution" if has_other_numbers else "")
        lines = theirs["source"].strip().splitlines()
        added = [line for line in ours["source"].splitlines() if line.strip() not in map(str.strip, lines)]
        if _is_placeholder(lines[-1]) and _words(lines[-1]) and len(_words("\n".join(added))) > 2:
            self._add_answer(_empty("markdown"), "\n".join(added))  # It is written into the prompt's own cell.

    def add_gap(self, handout: Sequence[Node], solution: Sequence[Node]) -> None:
        """Adds the cells between two pairs: the handout's empty cells, and the answers that stand in their place."""
        code, texts = _answers_in(solution)
        blanks = [node for node in handout if node["cell_type"] == "code"]
        if is_pooled := len(code) != len(blanks):  # They can't be paired one by one.
            code = [""] * (len(blanks) - 1) + ["\n\n".join(code)]
        for node in handout:
            if node["cell_type"] == "code":
                self._add_answer(node, code.pop(0), may_start_a_task=not is_pooled)
            elif _is_placeholder(node["source"]):
                self._add_answer(node, "\n\n".join(texts))
                texts = []
            else:
                self._add_text(node, "the solution doesn't have its text" if blanks else "")
        if any(code):
            self._add_answer(_empty("code"), code[0])
        elif texts and blanks and self.task.pieces and not any(piece.solved for piece in self.task.pieces):
            self._add_answer(_empty("markdown"), "\n\n".join(texts))

    def _add_text(self, node: Node, doubt: str) -> None:
        self.pieces.append(Piece(node))
        text = plain_text(node["source"])
        if not self.task.pieces and (is_a_hint(text) or re.match(r"[\W_]*a\)", text)):
            self.task = Task(f"{self.task.prompt}\n{text}", self.task.doubt or doubt)
        else:
            self.task = Task(text, doubt)

    def _add_answer(self, node: Node, solved: str, may_start_a_task: bool = True) -> None:
        if not solved.strip() and node["cell_type"] == "code" and _code_lines(node["source"]):
            self.pieces.append(Piece(node))  # The solution only leaves this cell out.
            return
        comments = comments_in(node["source"]) if node["cell_type"] == "code" else ""
        if len(_words(comments)) > 3 and self.task.pieces and may_start_a_task:  # Some handouts ask in comments.
            self.task = Task(comments, self.task.doubt)
        elif comments:
            self.task.prompt += f"\n{comments}"
        self.pieces.append(piece := Piece(node, solved, self.task))
        self.task.pieces.append(piece)


def _answers_in(solution: Sequence[Node]) -> tuple[list[str], list[str]]:
    """Returns the code and the texts among cells that only the solution has, up to where it offers another way."""
    code, texts = list[str](), list[str]()
    for node in (each for each in solution if each["source"].strip()):
        if node["cell_type"] != "code" and code and _OFFERS_ANOTHER_WAY.search(node["source"][:200]):
            break
        (code if node["cell_type"] == "code" else texts).append(node["source"])
    return code, texts


def _paired(handout: Sequence[Node], solution: Sequence[Node]) -> list[tuple[int, int]]:
    """Returns the indexes of pairs of like cells, in both notebooks' order, with the highest total likeness."""
    theirs, ours = ([_features(node) for node in nodes] for nodes in (handout, solution))
    headings = [list(map(_numbered_heading, nodes)) for nodes in (handout, solution)]
    best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())] * (len(ours) + 1)
    for row, cell in enumerate(theirs):
        above, best = best, [(0, ())]
        for column, other in enumerate(ours):
            total, pairs = above[column]
            score = _likeness(cell, other) or _SAME_HEADING * (headings[0][row] == headings[1][column] != "")
            extended = [(total + score, (*pairs, (row, column)))] if score else []
            best.append(max([above[column + 1], best[-1], *extended], key=lambda each: each[0]))
    return list(best[-1][1])


def _numbered_heading(node: Node) -> str:
    """Returns the "exercise 3" of a text with the heading "Exercise 3: Arrays", or "". A solution may have no more."""
    found = _NUMBERED_HEADING.findall(node["source"]) if node["cell_type"] != "code" else []
    return "{} {}".format(*found[-1]).casefold() if found else ""


def _features(node: Node) -> tuple[bool, frozenset[object]]:
    if node["cell_type"] == "code":
        return True, lines_of(node["source"])
    return False, frozenset(() if _is_placeholder(node["source"]) else _words(node["source"]) or [node["source"]])


def _likeness(theirs: tuple[bool, frozenset[object]], ours: tuple[bool, frozenset[object]]) -> float:
    """Returns a score up to 1 if the solution's cell has most of the handout's lines or words, and otherwise 0."""
    shared = len(theirs[1] & ours[1]) if theirs[0] == ours[0] else 0
    # A text may also be longer in the handout, with a hint or an example.
    whole = len(theirs[1]) if theirs[0] or shared < 5 else min(len(theirs[1]), len(ours[1]) / 0.8)
    if not shared or shared / whole < (0.5 if theirs[0] else 0.45):
        return 0
    return (0.5 + shared / len(theirs[1] | ours[1])) / 1.5


def _require_the_right_way_round(handout: Sequence[Node], solution: Sequence[Node]) -> None:
    """Raises `GraderError` if the handout has more code than the solution, since its answers would go into the stub."""
    theirs, ours = (
        _code_lines("\n".join(node["source"] for node in nodes if node["cell_type"] == "code"))
        for nodes in (handout, solution)
    )
    if len(theirs) > len(ours):
        raise GraderError(
            "The handout has more code than the solution. Name the solution first, and the handout after --handout."
        )


def _require_a_match(handout: Sequence[Node], solution: Sequence[Node], pairs: Sequence[tuple[int, int]]) -> None:
    """Raises `GraderError`, with the first place where they part, if the solution lacks many of the handout's cells."""
    paired = dict(pairs)
    filled = [at for at, node in enumerate(handout) if _features(node)[1] and _says_something(node)]
    lacking = [at for at in filled if at not in paired]
    if not lacking or len(lacking) <= (1 - _LEAST_SHARE_PAIRED) * len(filled):
        return
    numbered = [at for at, node in enumerate(handout) if _numbered_heading(node)]
    if len(numbered) > 2 and all(at in paired and _is_only_a_heading(solution[paired[at]]) for at in numbered):
        return  # The solution leaves out the lesson and the prompts.
    there = max((ours + 1 for theirs, ours in pairs if theirs < lacking[0]), default=0)
    there = next((at for at in range(there, len(solution)) if solution[at]["cell_type"] != "code"), there)
    other = f"has {_opening(solution[there])} in cell {there + 1}" if there < len(solution) else "has ended"
    raise GraderError(
        f"The handout and the solution don't match. They first part at the handout's cell {lacking[0] + 1},"
        f" {_opening(handout[lacking[0]])}, where the solution {other}."
    )


def _is_only_a_heading(node: Node) -> bool:
    return len(_words(node["source"])) < 4


def _says_something(node: Node) -> bool:
    return node["cell_type"] != "code" or len(_words(comments_in(node["source"]))) > 3


def _opening(node: Node) -> str:
    return repr(" ".join(plain_text(node["source"]).split())[:60])


def _is_placeholder(text: str) -> bool:
    """Whether the text only marks the place for an answer, as "*Your answer here*" does."""
    has_more = re.search(r"!\[|<img|<details", text)  # A picture or a folded answer, which `plain_text` leaves out.
    return bool(_PLACEHOLDER.fullmatch(" ".join(re.findall(r"[^\W_]+", plain_text(text))))) and not has_more


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", plain_text(text).casefold())


def _numbers_in(text: str) -> set[str]:
    """Returns the numbers in a prompt, without those that number it."""
    unnumbered = re.sub(r"(?im)(^\W*|\b(step|exercise|question|task|problem|part|q)\W*)\d[\d.]*", "", plain_text(text))
    return set(re.findall(r"\d+(?:\.\d+)?", unnumbered))


def _code_lines(source: str) -> frozenset[int]:
    return lines_of("\n".join(_without_comments(source)))


def _ends_in_a_comment(source: str) -> bool:
    return source.strip().rpartition("\n")[2].lstrip().startswith("#")


def _without_comments(source: str) -> Iterator[str]:
    return (re.sub(r"""(^|\s)#[^'"]*$|^\s*#.*""", "", line) for line in source.splitlines())


def _empty(kind: str) -> Node:
    return {"cell_type": kind, "source": "", "metadata": {}}
