"""Find a user's own function from `module:function` or `file.py:function`."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from core.errors import ModelError
from core.models.runtime import model_errors

_IMPORT_PATH = re.compile(r"(.+\.py|[^\W\d][\w.]*):[^\W\d][\w.]*")


def is_import_path(text: str) -> bool:
    return _IMPORT_PATH.fullmatch(text) is not None


def is_function(model: object) -> bool:
    """Whether a model is a user's own callable, or the import path of one."""
    return callable(model) or (isinstance(model, str) and is_import_path(model))


def load_callable(text: str) -> Callable[..., Any]:
    """Import and return the function, class or callable object that `text` names. This runs the module's code."""
    if not is_import_path(text):
        raise ModelError(f"{text!r} does not name a function. Write it as module:function or file.py:function.")
    source, _, attribute = text.rpartition(":")
    if source.endswith(".py") and not Path(source).expanduser().is_file():
        raise ModelError(f"{source} does not exist. Give the file's path from the current folder.")
    try:
        module = _import_file(Path(source).expanduser()) if source.endswith(".py") else importlib.import_module(source)
    except SystemExit as error:
        raise ModelError(
            f"{source} exits when it is imported, as a script that reads its own arguments does. "
            'Put that code under `if __name__ == "__main__":`.'
        ) from error
    except Exception as error:
        raise ModelError(
            f"Importing {source} raised {type(error).__name__}: {error}. Check that it imports in this Python "
            "environment; a file that is not installed is given as file.py:function."
        ) from error
    try:
        found = functools.reduce(getattr, attribute.split("."), module)
    except AttributeError as error:
        raise ModelError(f"{source} has no {attribute!r}. Give the name of a function that it defines.") from error
    if not callable(found):
        raise ModelError(f"{text} is of type {type(found).__name__} and cannot be called. Name a function.")
    return found


def _import_file(path: Path) -> ModuleType:
    path = path.resolve()
    name = f"_taxonlens_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # As when the file is run as a script, it may import the files beside it.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module


def made_ready(model: str | Callable[..., Any], name: str) -> Any:
    """The function or object to call. An import path is loaded, and a class is made into an object."""
    function = load_callable(model) if isinstance(model, str) else model
    with model_errors(f"{name}() failed", "A class must take no arguments."):
        return function() if inspect.isclass(function) else function


def class_names(names: Any, name: str) -> list[str]:
    """A callable's `names`: a list, or a mapping from class numbers, in which a gap is named by its number."""
    if isinstance(names, Mapping):
        if not all(re.fullmatch(r"[0-9]{1,6}", str(key)) for key in names):
            raise ModelError(
                f"The `names` of {name} must map each class number to its name. Turn it round, or list them."
            )
        known = {int(key): value for key, value in names.items()}
        names = [known.get(index, index) for index in range(max(known, default=-1) + 1)]
    return [names] if isinstance(names, str) else [str(each) for each in names]


def _definition(function: Callable[..., Any]) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return function if hasattr(function, "__qualname__") else type(function)


def import_path(function: Callable[..., Any]) -> str:
    """`module:name` of a function, or of a callable object's class."""
    definition = _definition(function)
    return f"{definition.__module__}:{definition.__qualname__}"


def source_sha256(function: Callable[..., Any]) -> str | None:
    """What stands for a callable's weights: its `weights_sha256` attribute, else a hash of the code that defines it."""
    if declared := getattr(function, "weights_sha256", None):
        return str(declared)
    definition = _definition(function)
    try:
        file = Path(inspect.getfile(definition))
        code = file.read_bytes() if file.is_file() else inspect.getsource(definition).encode()
    except (TypeError, OSError):
        return None
    return hashlib.sha256(code).hexdigest()
