"""A list of class names in a model's own order: a file of one name a line, a data.yaml, or JSON."""

from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats.account import brief
from core.formats.text import read_text
from core.limits import MAX_NESTING

_MAX_BYTES = 8 * 1024**2
_MAX_ALIASES = 20


def load_yaml(path: Path) -> Any:
    """Every scalar stays text, so that the classes `no`, `null` and `1.10` keep their names."""
    import yaml

    text = read_text(path, limit=_MAX_BYTES).replace("\u00a0", " ")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = aliases = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_NESTING:
                raise InputError(
                    f"{path} is nested more than {MAX_NESTING} levels deep. Check that it is the right file."
                )
            if aliases > _MAX_ALIASES:
                raise InputError(f"{path} uses more than {_MAX_ALIASES} YAML aliases. Write the values out.")
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())[:300]
        raise InputError(f"{path} is not valid YAML ({cause}). Correct it, indenting with spaces only.") from error


def class_names(names: Any, path: Path) -> list[str]:
    """The names of a list, or of a mapping from class numbers."""
    if isinstance(names, dict):
        numbers = [str(n) for n in range(len(names))]
        if set(names) != set(numbers):
            raise InputError(f"{path}: the classes must be numbered 0 to {len(names) - 1}, each once. Renumber them.")
        names = [names[n] for n in numbers]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) and name for name in names):
        raise InputError(f'{path} gives no class names. List them under "names", such as names: [beetle, moth].')
    return names


def read_classes(path: Path) -> list[str]:
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        document = load_yaml(path)
        return class_names(document.get("names", document) if isinstance(document, dict) else document, path)
    names = [line.strip() for line in read_text(path, limit=_MAX_BYTES).rstrip().split("\n")]
    if names == [""]:
        raise InputError(f"{path} is empty. Write one class name a line, starting with class 0.")
    if "" in names:
        after = brief(next(name for name in names[names.index("") :] if name))
        raise InputError(
            f"{path}, line {names.index('') + 1} is blank, so the number of {after} is unclear. "
            "Remove the line, or name the class that it stands for."
        )
    return names
