"""Slow results, such as intervals, worked out behind the page so that they never delay its first paint."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")
_KEPT = 512
_PATIENCE = 0.03
_worker = ThreadPoolExecutor(1)
_futures: OrderedDict[Hashable, Future[Any]] = OrderedDict()
_lock = threading.Lock()


def begin() -> None:
    """Drop what the last run of the page asked for and has not started; it is asked for again if still wanted."""
    for future in st.session_state.get("_pending", ()):
        future.cancel()
    st.session_state["_pending"] = []


def result(work: Callable[..., T], *arguments: Hashable, version: Hashable = None) -> T | None:
    """`work(*arguments)` if it is ready. Otherwise None, and the page runs again when it is."""
    key, pending = (work.__module__, work.__qualname__, arguments, version), st.session_state["_pending"]
    with _lock:
        if key not in _futures or _futures[key].cancelled():
            _futures[key] = _worker.submit(work, *arguments)
        _futures.move_to_end(key)
        future: Future[T] = _futures[key]
        if len(_futures) > _KEPT:
            _futures.popitem(last=False)
    wait([future], timeout=0 if pending else _PATIENCE)
    if not future.done() or future.cancelled():
        pending.append(future)
        return None
    if future.exception():
        with _lock:
            _futures.pop(key, None)
    return future.result()


def rerun_when_ready() -> None:
    if st.session_state["_pending"]:
        _watch()


@st.fragment(run_every=0.5)
def _watch() -> None:
    if all(future.done() for future in st.session_state["_pending"]):
        st.rerun()
