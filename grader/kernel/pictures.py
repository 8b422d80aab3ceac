"""Shows figures without drawing those that the grader has already: drawing is most of a lesson's time."""

import base64
import hashlib
import io
from collections.abc import Container
from typing import Any

import numpy as np

SIGNATURE = "application/vnd.grader.picture"


def picture(figure: Any, cell_source: str, known: Container[str]) -> dict[str, str]:
    """The figure as a MIME bundle."""
    signature = _signature(figure, cell_source)
    if signature in known:
        return {SIGNATURE: signature}
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=96, bbox_inches="tight", metadata={"Software": None})
    return {SIGNATURE: signature, "image/png": base64.b64encode(png.getvalue()).decode()}


def _signature(figure: Any, cell_source: str) -> str:
    """The same code with the same data makes the same picture."""
    digest = hashlib.blake2b(cell_source.strip().encode(errors="replace"), digest_size=12)
    for axes in figure.axes:
        data = [line.get_xydata() for line in axes.lines]
        data += [image.get_array() for image in axes.images]
        data += [patch.get_patch_transform().get_matrix() for patch in axes.patches]
        for collection in axes.collections:
            data += [collection.get_offsets(), collection.get_array(), collection.get_facecolor()]
            data += [path.vertices for path in collection.get_paths()[:100]]
        for each in data:
            digest.update(np.asarray(each, dtype=float).tobytes())
        digest.update(ascii([axes.get_title(), *(text.get_text() for text in axes.texts)]).encode())
    return digest.hexdigest()
