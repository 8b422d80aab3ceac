"""What the grader and its kernels agree on, beyond Jupyter's own protocol."""

from typing import Any

from jupyter_client._version import protocol_version
from jupyter_client.session import Session

REPORT = "grader_report"  # A message type of its own: `%%capture` and a redirected stdout don't touch it.
STOP = b"stop"  # Sent in place of a message, this tells a checkpoint kernel that the shared first cells are done.
# Marks an internal command, which is run as plain Python for a fraction of a cell's cost. It is also the reply's type.
COMMAND = "grader_command"
CHANNELS = ("shell", "iopub")


class LeanSession(Session):
    def msg_header(self, msg_type: str) -> dict[str, Any]:
        """Returns a header without the date, whose parsing is half the cost of a message."""
        return {"msg_id": self.msg_id, "msg_type": msg_type, "session": "", "version": protocol_version}
