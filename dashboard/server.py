"""What is served: Streamlit's own page, with our rules for the history and for drawing in place before it runs."""

import json
from pathlib import Path
from urllib.parse import urlencode

import plotly
import streamlit as st
from starlette.convertors import StringConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from dashboard import released_links, waiting
from dashboard.navigation import HOME

_FOLDER = Path(__file__).parent
_KINDS = {field.number: field.name for field in ForwardMsg.DESCRIPTOR.oneofs_by_name["type"].fields}
_RULES = "".join((_FOLDER / name).read_text(encoding="utf-8") for name in ("history.js", "holding.js", "screen.js"))
_PAGE = (
    (Path(st.__file__).parent / "static" / "index.html")
    .read_text(encoding="utf-8")
    .replace("</head>", f"<script>{_RULES.replace('/* FIELDS */', json.dumps(_KINDS))}</script></head>", 1)
)


class _PageName(StringConvertor):
    """A path that is no file's name."""

    regex = r"[^/.]*"


async def _page(request: Request) -> Response:
    name, query = request.path_params["name"], request.url.query
    if name in released_links.PAGES:
        name, parameters = released_links.of_audio_page(name, request.query_params)
        return RedirectResponse(f"./{name}?{urlencode(parameters)}")
    if name == HOME.name:  # Streamlit knows its first page only as the root
        return RedirectResponse(f"./?{query}".removesuffix("?"))
    return HTMLResponse(_PAGE, headers={"Cache-Control": "no-cache"})


async def _plotly(request: Request) -> Response:
    path = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"
    return FileResponse(path, media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})


register_url_convertor("page", _PageName())
_ROUTES = {"/{name:page}": _page, "/later/{token}": waiting.answer, "/plotly/plotly.min.js": _plotly}
app = st.App(_FOLDER / "app.py", routes=[Route(path, answer) for path, answer in _ROUTES.items()])
