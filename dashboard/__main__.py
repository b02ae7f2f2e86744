"""Start Streamlit on the app, with the slow imports done before the first visitor waits for them."""

import gc
import inspect
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import plotly.graph_objects as go
from streamlit.web import cli

from core import TaxonlensError
from core.handles import abilities, browsing
from dashboard import filters, session, start  # noqa: F401


def read_ahead() -> None:
    """What the first page will most likely ask for, read while the browser starts."""
    inspect.stack()  # Streamlit calls this for its first element, and the first call looks up every module's file
    with suppress(TaxonlensError), browsing.steady():  # the page will show an error
        for run in list(filter(abilities.locates, browsing.runs(session.workspace())))[-1:]:
            run.metrics()


def end_with_the_command() -> None:
    """The command that started this server holds its input open, so a closed terminal or a kill leaves none behind."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if os.name == "posix":  # on Windows, a waiting read can hold up imports
    threading.Thread(target=end_with_the_command, daemon=True).start()
go.Figure([{"type": "scatter"}]).to_json()
gc.freeze()
threading.Thread(target=read_ahead, daemon=True).start()
cli.main(["run", str(Path(__file__).with_name("server.py")), *sys.argv[1:]], prog_name="streamlit")
