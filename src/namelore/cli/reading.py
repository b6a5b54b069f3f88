"""The options that say how to read files, defined once for every command.

    @reads(TEXT, LISTS)
    def tag(inputs: ..., *, options: ReadOptions) -> None: ...

gives the command each option of those groups, and hands it their values as one ReadOptions.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from namelore.core.errors import NameloreError
from namelore.core.files import suffix
from namelore.formats.options import TABLE_OPTIONS, TEXTS, ReadOptions, closeness

Command: TypeAlias = Callable[..., None]
Group: TypeAlias = tuple[str, ...]

_ANY = ("encoding", "sheet")
TEXT: Group = ("format", "lines", "text_column", "skip_malformed", *_ANY)
"""For text to be tagged."""
ANNOTATED: Group = (*TEXT, "tag_columns", "tag_names", "offset_unit", "annotator")
"""For labelled data."""
LISTS: Group = ("list_format", *TABLE_OPTIONS, *_ANY)
"""For name lists."""


def _option(kind: Any, flag: str, metavar: str | None, help: str) -> Any:
    return Annotated[kind, typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Reading files")]


def _scoped(flag: str, metavar: str, help: str) -> Any:
    return _option(list[str] | None, flag, f"[FILE=]{metavar}", help)


_Text = str | None
_OPTIONS = {
    "format": _option(_Text, "--from", "FORMAT", "The input's format, if it is not recognised."),
    "encoding": _scoped("--encoding", "NAME", "The encoding of a file that is not UTF-8, such as cp1252."),
    "lines": _option(bool, "--lines", None, "Read plain text as one document a line."),
    "text_column": _scoped("--text-column", "COLUMN", "The column or JSON key that holds the text."),
    "sheet": _scoped("--sheet", "NAME", "The sheet of a workbook that has several."),
    "skip_malformed": _option(bool, "--skip-malformed", None, "Name and skip malformed lines and records."),
    "tag_columns": _option(
        list[str] | None,
        "--tag-column",
        "COLUMN",
        "The column or key of the tags. Repeat it for nested layers.",
    ),
    "tag_names": _option(_Text, "--tag-names", "O,B-PER,...", "What the integer tags 0, 1, 2... stand for."),
    "offset_unit": _option(
        _Text, "--offset-unit", "UNIT", "What an export's offsets count: code-points, utf-16 or graphemes."
    ),
    "annotator": _option(_Text, "--annotator", "ID", "Whose annotations to read, where there are several."),
    "list_format": _scoped("--list-format", "FORMAT", "A list's format, if it is not recognised."),
    "list_header": _scoped("--list-header", "yes|no", "Whether a list's first row is a header."),
    "name_column": _scoped("--name-column", "COLUMN", "The column of a list that holds the names."),
    "label_column": _scoped("--label-column", "COLUMN", "The column of a list that holds the labels."),
    "id_column": _scoped("--id-column", "COLUMN", "The column of a list that holds the IDs, or none."),
    "weight_column": _scoped("--weight-column", "COLUMN", "The column that ranks a name's IDs, or none."),
    "alias_column": _scoped("--alias-column", "COLUMN,...", "The columns of a list's aliases, or none."),
    "alias_separator": _scoped("--alias-separator", "MARK", "What parts the aliases in a cell, or none."),
}
_SCOPED = (*LISTS, "text_column")
"""The options that may be repeated as FILE=VALUE."""
_TEXT_ARGUMENTS = (
    "inputs",
    "files",
    "gold",
    "data",
    "dev",
    "train",
    "raw",
    "more_raw",
    "pred",
    "versus_pred",
)
_LIST_ARGUMENTS = ("lists", "names", "always", "never", "rejected")
"""The commands' parameters that name files to read."""


def _values(arguments: dict[str, Any], names: Group) -> list[str]:
    given = (arguments.get(name) or () for name in names)
    return [value for values in given for value in ([values] if isinstance(values, str) else values)]


def _scope_options(given: dict[str, Any], arguments: dict[str, Any]) -> ReadOptions:
    """Sort each FILE=VALUE under its file, and refuse a bare VALUE that could be meant for several."""
    from namelore.formats.list_files import parse_lists, refuse_shared_options
    from namelore.formats.lists import list_scopes

    texts, lists = _values(arguments, _TEXT_ARGUMENTS), parse_lists(_values(arguments, _LIST_ARGUMENTS))
    if "texts" in arguments and not texts and arguments["texts"] in (None, [], ["-"]):
        texts = ["-"]  # `tag` then reads standard input.
    inputs = [*((path, (TEXTS,)) for path in texts), *((path, list_scopes(label)) for label, path in lists)]
    per_file: dict[str, dict[str, str]] = {}
    for name in _SCOPED:
        flag = "--" + name.replace("_", "-")
        for written in given.pop(name, ()):
            key, _, value = written.rpartition("=")
            if key and (Path(key).exists() or "*" in key or any(closeness(key, *file) for file in inputs)):
                if per_file.setdefault(key, {}).setdefault(name, value) != value:
                    raise NameloreError(f"{flag} has two values for {key}. Give each as {flag} LABEL=VALUE.")
            elif key and name != "sheet" and not name.endswith("_column"):
                raise NameloreError(
                    f'{flag} {written}: "{key}" is no file or label of this command. Check it.'
                )
            elif given.setdefault(name, written) != written:
                raise NameloreError(
                    f"{flag} has two values. Say which file each is for, as {flag} FILE=VALUE."
                )
    options = ReadOptions(**given, per_file=per_file)
    own = [path for path in _values(arguments, ("pred", "versus_pred")) if suffix(path) == ".jsonl"]
    refuse_shared_options(options, (path for path in texts if path not in own), lists)
    return options


def reads(*groups: Group) -> Callable[[Command], Command]:
    """Replace a command's `options` parameter by the options of the groups."""
    names = [name for name in _OPTIONS if any(name in group for group in groups)]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in names if (value := arguments.pop(name))}
            if "tag_columns" in given:
                given["tag_columns"] = tuple(given["tag_columns"])
            if "tag_names" in given:
                given["tag_names"] = tuple(name.strip() for name in given["tag_names"].split(","))
            is_scoped = not given.keys().isdisjoint(_SCOPED)
            command(
                **arguments, options=_scope_options(given, arguments) if is_scoped else ReadOptions(**given)
            )

        signature = inspect.signature(command, eval_str=True)
        parameters = [parameter for name, parameter in signature.parameters.items() if name != "options"]
        for name in names:
            default = getattr(ReadOptions, name)
            parameters.append(
                inspect.Parameter(
                    name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None if default == () or name in _SCOPED else default,
                    annotation=_OPTIONS[name],
                )
            )
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
