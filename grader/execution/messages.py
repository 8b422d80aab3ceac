"""What the grader and its kernels agree on, beyond Jupyter's own protocol."""

from typing import Any

from jupyter_client._version import protocol_version
from jupyter_client.session import Session

REPORT = "grader_report"  # A message type of its own: `%%capture` and a redirected stdout don't touch it.
STOP = b"stop"  # In place of a message, it tells a primer that its opening is over.
# Before a source that is to be run as plain Python, for a fraction of a cell's cost; and the type of the reply.
ERRAND = "grader_errand"
CHANNELS = ("shell", "iopub")


class LeanSession(Session):
    def msg_header(self, msg_type: str) -> dict[str, Any]:
        """Without the date, whose parsing is half the cost of a message."""
        return {"msg_id": self.msg_id, "msg_type": msg_type, "session": "", "version": protocol_version}
