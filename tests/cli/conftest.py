import io
import json
import sys
from types import SimpleNamespace

import pytest

from core.cli import main


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command in this process. It must exit as `code` says; `.json` is its output, parsed strictly."""

    def run(*arguments, code=0, typed=""):
        monkeypatch.setattr(sys, "argv", ["taxonlens", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert (stop.value.code or 0) == code, err
        parsed = json.loads(out, parse_constant=pytest.fail) if out.startswith(("{", "[")) else None
        return SimpleNamespace(out=out, err=err, json=parsed)

    return run
