"""Recognises the notebooks of the bundled sample class, which may be graded where student code can't be confined.

They are known by their code, so a copy counts wherever it lies, and nothing counts merely by lying in their folder.
"""

from collections.abc import Mapping, Sequence

from grader.common.base import Cell, digest

# After a change to data/sample_class, test_unconfined_refusal.py fails and shows the new digests.
SAMPLE_DIGESTS = frozenset(
    {
        "23d0ed4d01e302bf4439a23888b1d875",
        "2cf1379a913f26c74a20afe1000892f3",
        "41ac680fd444d52ced6f4146809f579d",
        "52c07a5db618b7b97e069bbda160f2ca",
        "6b400d915067692d8fb84019306a6e21",
        "7a023eaa60edc4fb4e25bbe2c9dc93d5",
        "87aa2d5f9bb187a46d53c011a109062a",
        "c56d9529783b3feaeb36fb84af2ba02f",
        "e5398449c952db7513906e6f47465f2c",
        "f0f67db18e1ac21bdc9f1e90089b75a6",
        "fab5bf3396cf415ae0528449363e319d",
    }
)


def code_digest(cells: Sequence[Cell]) -> str:
    return digest([cell.source for cell in cells if cell.kind == "code"])


def is_sample(cells: Sequence[Cell], own_files: Mapping[str, bytes]) -> bool:
    """Whether the notebook is one of the sample class's. It must come with no files, since it could import one."""
    return not own_files and code_digest(cells) in SAMPLE_DIGESTS
