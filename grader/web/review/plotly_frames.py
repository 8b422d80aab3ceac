"""Draws students' plotly figures with the script that comes with the installed plotly.

Each figure has a sandboxed frame of its own, which can't reach the marking page, send a form or fetch anything.
"""

import importlib.util
import secrets
from collections.abc import Callable
from pathlib import Path

import flask
from markupsafe import Markup

from grader.common.base import Output, digest
from grader.gradebook.store import Gradebook
from grader.web.reports.plotly_json import safe_figure
from grader.web.review.views import address, templates

_FRAME = Markup(
    '<iframe class="plotly" title="A plotly figure" sandbox="allow-scripts" loading="lazy" src="{}"></iframe>'
)
# plotly compiles its own WebGL code with `eval`, for a scatter matrix and the like.
_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'nonce-{}' 'unsafe-eval'; style-src 'unsafe-inline';"
    " img-src data: blob:; base-uri 'none'; form-action 'none'"
)


def frames_for(row: int) -> Callable[[Output], Markup]:
    """Returns what makes the frame for a figure of this attempt."""
    return lambda figure: _FRAME.format(address("figure", row, digest(figure), anonymous=False))


def figure_page(book: Gradebook, row: int, key: str) -> flask.Response:
    """Returns the page inside a figure's frame. `key` is the digest of the output that holds the figure."""
    run = book.run(row)
    outputs = (output for some in (*run.views.values(), *run.outputs.values()) for output in some)
    figure = next((output for output in outputs if output.kind == "plotly" and digest(output) == key), None)
    if not figure:
        flask.abort(404, "The notebook has been graded again. Reload the page.")
    nonce, script = secrets.token_urlsafe(16), _script_path() and address("plotly.js", anonymous=False)
    page = templates.get_template("figure.html").render(figure=safe_figure(figure.content), nonce=nonce, script=script)
    return flask.Response(page, headers={"Content-Security-Policy": _POLICY.format(nonce)})


def plotly_script() -> flask.Response:
    return flask.send_file(_script_path() or flask.abort(404), "text/javascript", max_age=3600)


def _script_path() -> Path | None:
    package = importlib.util.find_spec("plotly")
    path = Path(package.origin).parent / "package_data" / "plotly.min.js" if package and package.origin else None
    return path if path and path.is_file() else None
