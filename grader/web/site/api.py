"""The two routes that `submit` uses. They take and give the records in `common/site_protocol.py`."""

import flask
import msgspec
from msgspec.structs import replace

from grader.common.site_protocol import ASK_FIRST, Receipt, Upload
from grader.gradebook.site.hand_ins import Refused, Unconfirmed
from grader.web.site.receipts import REPEATED, hand_in_request, receipt_for

routes = flask.Blueprint("api", __name__, url_prefix="/api")


@routes.post("/hand-ins")
def hand_in() -> flask.Response:
    try:
        stored, is_new = hand_in_request(lambda: msgspec.json.decode(flask.request.get_data(cache=False), type=Upload))
    except Refused as refusal:
        flask.abort(422, str(refusal))
    except Unconfirmed as question:
        flask.abort(ASK_FIRST, str(question))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        flask.abort(
            400, "The site couldn't read what was sent. Upgrade grader-kit, or upload the notebook on the site."
        )
    found, _ = receipt_for(stored.id)
    return _as_json(found if is_new else replace(found, remarks=(REPEATED, *found.remarks)), 201 if is_new else 200)


@routes.get("/hand-ins/<int:number>")
def receipt(number: int) -> flask.Response:
    return _as_json(receipt_for(number)[0])


def _as_json(found: Receipt, status: int = 200) -> flask.Response:
    return flask.Response(msgspec.json.encode(found), status, mimetype="application/json")
