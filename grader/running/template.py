"""The warm template: imports the libraries once, then forks a warden for each run. Linux only.

It is started by a fresh exec, and is sent nothing but folder names and sockets: a fork inherits memory.
"""

import gc
import importlib
import io
import json
import os
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from grader.kernel.app import prepared_shell
from grader.running import warden
from grader.sandbox.layers import Sandbox
from grader.sandbox.view import view_without

_PRELOADED = """
    grader.author ipykernel.debugger ipywidgets matplotlib.pyplot pandas.io.formats.html pandas.core.reshape.pivot
    pandas.plotting._matplotlib sklearn.ensemble sklearn.inspection sklearn.linear_model sklearn.metrics
    sklearn.model_selection sklearn.neighbors sklearn.pipeline sklearn.preprocessing sklearn.tree
"""


def main(line: socket.socket, scratch: Path) -> None:
    settings = json.loads(line.recv(1 << 20))
    view = view_without([*settings["secrets"], str(scratch)])
    sandbox = Sandbox.strongest(view) if settings["confine"] else Sandbox(view, frozenset())
    line.send(json.dumps([sandbox.protections, sorted(sandbox.layers)]).encode())
    _warm_up()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (request := socket.recv_fds(line, 4096, 8))[0]:
        folder, descriptors = request[:2]
        if os.fork() == 0:
            try:
                line.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                warden.keep(Path(os.fsdecode(folder)), sandbox, socket.socket(fileno=descriptors[0]), descriptors[1:])
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _warm_up() -> None:
    """Fills the caches that every lesson would. It fits nothing: OpenMP hangs after a fork."""
    shell = prepared_shell()
    for module in _PRELOADED.split():
        importlib.import_module(module)
    import matplotlib.pyplot as plt
    import pandas as pd

    table = pd.read_csv(io.StringIO("kind,size\na,1.5\nb,2"))
    assert shell.display_formatter
    shell.display_formatter.format(pd.crosstab(table["kind"], table["size"]))
    figure, axes = plt.subplots()
    axes.scatter(table["size"], table["size"], label="size")
    axes.legend()
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)
    gc.collect()
    gc.freeze()  # A fork's collector then leaves these pages shared.


if __name__ == "__main__":
    try:
        with suppress(ConnectionError):
            main(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
    except BaseException:
        traceback.print_exc()
    # The grader is done or dead. Its wardens notice that too; clear up after the last.
    with suppress(ChildProcessError):
        os.wait()
    if os.getppid() != int(sys.argv[3]):
        shutil.rmtree(sys.argv[2], ignore_errors=True)
    os._exit(0)
