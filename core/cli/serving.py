"""Commands that open the dashboard."""

import ipaddress
import os
import signal
import socket
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from core.cli.common import WorkspaceOption, note, open_workspace, progress_bar
from core.errors import InputError, TaxonlensError

if TYPE_CHECKING:
    from core import Workspace

Port = Annotated[int | None, Option(min=1, max=65535, help="By default the first free one from 8501.")]
Host = Annotated[
    str, Option(help="The address to listen on. If others can reach it, its pages run no model and take no path.")
]
Browser = Annotated[bool, Option(help="Open a browser window.")]
_FIRST_PORT, _SECONDS_TO_END = 8501, 5
_DEMO_STOPPED = "Stopped. What is finished is kept, and `taxonlens demo` goes on from there."


def dashboard(
    port: Port = None,
    host: Host = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="For sharing: visitors can change nothing.")] = False,
    browser: Browser = True,
    workspace: WorkspaceOption = None,
    allow_host: Annotated[
        list[str] | None, Option(help="A host name that a proxy passes on. Give it once for each name.")
    ] = None,
) -> None:
    """Browse the workspace in a web page."""
    opened = open_workspace(workspace)
    with _served(opened, host, port, read_only, allow_host or []) as server, suppress(KeyboardInterrupt):
        server.announce(browser)
        server.wait()


@dataclass(frozen=True)
class _Server:
    process: "subprocess.Popen[bytes]"
    host: str
    port: int

    def announce(self, browser: bool, page: str = "") -> None:
        if _answers(self.process, self.host, self.port):
            url = f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}{page}"
            note(f"The dashboard is at {url} (Ctrl-C stops it).")
            if browser and sys.stderr.isatty() and _has_screen():
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # some wait until closed

    def wait(self) -> None:
        raise Exit(max(self.process.wait(), 0))


def _has_screen() -> bool:
    """On a server without one, Python would start a text browser in this very terminal."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, signs))


@contextmanager
def _served(
    opened: "Workspace", host: str, port: int | None, read_only: bool = False, allow_host: Sequence[str] = ()
) -> Iterator[_Server]:
    """The server starts up while the caller goes on, and ends with the block. Being terminated counts as Ctrl-C."""
    opened.problems()  # a workspace of a newer format is refused here, rather than on the page
    port = _free_port(host, port)
    package = find_spec("dashboard")
    assert package is not None and package.origin is not None
    options = {
        "server.address": host,
        "server.port": port,
        "server.headless": "true",
        "server.fileWatcherType": "none",
        "server.maxUploadSize": 1024,
        "browser.gatherUsageStats": "false",
        "browser.serverAddress": host,  # or else Streamlit asks an outside host for this machine's address
        "logger.hideWelcomeMessage": "true",
        "client.toolbarMode": "viewer",
        "client.showErrorLinks": "false",
        "global.disableWidgetStateDuplicationWarning": "true",
        "runner.magicEnabled": "false",
        "runner.postScriptGC": "false",
        "theme.light.primaryColor": "#0f7b8a",
        "theme.dark.primaryColor": "#1e98a8",
    }
    command = [sys.executable, "-P", "-m", "dashboard", *(f"--{name}={value}" for name, value in options.items())]
    command += [f"--server.allowedHosts={name}" for name in _allowed_hosts(host, list(allow_host))]
    environment = (
        os.environ | {"TAXONLENS_HOME": str(opened.folder)} | ({"TAXONLENS_READ_ONLY": "1"} if read_only else {})
    )
    roots = [str(Path(package.origin).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment |= {"PYTHONPATH": os.pathsep.join(roots)}
    # Ctrl-C reaches only this process. If this one is killed, the server sees its input close, and ends by itself.
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, start_new_session=True) as server:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            yield _Server(server, host, port)
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                server.wait(_SECONDS_TO_END)
            server.kill()  # it may be deep in a calculation that nobody waits for any more


def _allowed_hosts(host: str, more: list[str]) -> list[str]:
    """The names that the dashboard answers to; none means any. Another site could point its own name at loopback."""
    return [host, "localhost", "127.0.0.1", "::1", *more] if more or is_loopback(host) else []


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _free_port(host: str, port: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else range(_FIRST_PORT, _FIRST_PORT + 100):
        try:
            socket.create_server((host, candidate), family=family).close()
            return candidate
        except OSError as error:
            cause = error.strerror
    raise InputError(f"Cannot listen on {host}, port {port or _FIRST_PORT} ({cause}). Give another --port or --host.")


def _answers(server: "subprocess.Popen[bytes]", host: str, port: int) -> bool:
    """Wait until the server listens, or ends."""
    while server.poll() is None:
        with (
            suppress(OSError),
            socket.create_connection(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port), 1),
        ):
            return True
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.1)
    return False


def demo(
    serve: Annotated[bool, Option(help="Open the dashboard as soon as the first run is in.")] = True,
    port: Port = None,
    host: Host = "127.0.0.1",
    browser: Browser = True,
    workspace: WorkspaceOption = None,
) -> None:
    """Draw a sample, run models on it and open the dashboard."""
    from core.cli.inference import stoppable
    from core.handles import sample

    opened = open_workspace(workspace)

    def make(ready: Callable[[str], None] | None) -> None:
        with stoppable(_DEMO_STOPPED):
            try:
                sample.make(opened, progress_bar, note, ready)
            except KeyboardInterrupt:  # a run's own message would speak of `taxonlens run`
                raise KeyboardInterrupt from None

    if not serve:
        make(None)
        note("Open it with: taxonlens dashboard")
        return
    with _served(opened, host, port) as server:
        shown = []

        def show(run: str) -> None:
            server.announce(browser, f"/?run={run}")
            shown.append(run)
            if hasattr(os, "nice"):  # from here on, the pages come first
                os.nice(5)

        try:
            make(show)
        except TaxonlensError as error:
            if not shown:
                raise
            note(f"The sample could not be finished. {error}")
        server.announce(False)
        with suppress(KeyboardInterrupt):
            server.wait()
