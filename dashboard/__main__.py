"""Start Streamlit on the app, with the slow imports done before the first visitor waits for them."""

import gc
import sys
from pathlib import Path

import plotly.graph_objects as go
from streamlit.web import cli

from core.api import metrics, report  # noqa: F401
from dashboard import filters, session  # noqa: F401

go.Figure([{"type": "scatter"}]).to_json()
session.store().runs()
gc.freeze()
cli.main(["run", str(Path(__file__).with_name("app.py")), *sys.argv[1:]], prog_name="streamlit")
