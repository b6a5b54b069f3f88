"""Write docs/reference/ from the commands' help, and from the signatures and docstrings in the source.

Run it after changing any of those. It needs the `dev` extra.
"""

import ast
import inspect
import json
import re
import textwrap
from collections import defaultdict
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

from typer.main import get_command

import namelore
from namelore.cli.app import app
from namelore.models.registry import ARCHITECTURES
from namelore.models.sentence.training import fit as sentence_fit
from namelore.training.inputs import TrainOptions
from namelore.training.weak.chat.endpoint import ChatSettings
from namelore.training.weak.regimes import RawUse

FOLDER = Path(__file__).parents[1] / "docs/reference"
NOTICE = "<!-- Written by scripts/build_reference.py. Change the source, then run that. -->"
READING = "Reading files"
FURTHER = """
    gazetteer.live.Gazetteer scoring.report.Report harvest.mining.Mining bulk.job.Job
    bulk.tagging.tag_files bulk.mining.mine_files crf.model.token_marginals server.app.make_app
    harvest.crawl.crawl harvest.crawl.CrawlSettings harvest.wikipedia.wikipedia_names
    harvest.wikipedia.write_wikipedia_names harvest.wikipedia.WikipediaSettings
"""
"""What the manual uses beyond the package's top level."""
METHODS = {
    "Tagger": "tag pipe tag_batch link labels threshold with_options save",
    "Gazetteer": "add remove entries edits undo transaction clear",
    "Report": "to_dict",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def one_line(text):
    return " ".join((text or "").split())


def commands(group, path="namelore"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def option_row(option):
    is_argument = option.param_type_name == "argument"
    flags = "" if is_argument else ", ".join(option.opts)
    value = "" if getattr(option, "is_flag", False) else option.metavar or option.name.upper()
    notes = ["Required."] * option.required + ["May be repeated."] * option.multiple
    if option.default is not None and option.default is not False and "default" not in (option.help or ""):
        notes.append(f"Default: `{option.default}`.")
    return [f"`{one_line(f'{flags} {value}')}`", one_line(" ".join([option.help or "", *notes]))]


def commands_page():
    yield "# Commands"
    yield "`namelore --version` prints the version, and `--help` after any command lists its options."
    shared = {}
    for name, command in commands(get_command(app)):
        reading = [each for each in command.params if each.rich_help_panel == READING]
        shared |= {each.name: option_row(each) for each in reading}
        yield f"## {name}"
        yield command.help
        yield table(
            ["Option", "Meaning"], [option_row(each) for each in command.params if each not in reading]
        )
        if reading:
            flags = ", ".join(f"`{each.opts[0]}`" for each in reading)
            yield textwrap.fill(f"For [reading files](#reading-files): {flags}.", 120, break_on_hyphens=False)
    yield f"## {READING}"
    yield "`FILE=VALUE` applies a value to one file. [Formats](../formats.md) has the details."
    yield table(["Option", "Meaning"], shared.values())


@cache
def parse(thing):
    """A class's or function's lines of source, and their syntax tree."""
    source = textwrap.dedent(inspect.getsource(thing))
    return source.splitlines(), ast.parse(source).body[0]


def attributes(kind):
    """Each of a class's own fields as a node of its syntax tree, with the docstring beneath it."""
    for node, after in pairwise([*parse(kind)[1].body, None]):
        if isinstance(node, ast.AnnAssign):
            is_described = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            yield node, one_line(after.value.value) if is_described else ""


def describe_function(function, is_property=False):
    lines, node = parse(inspect.unwrap(function))
    if not is_property:
        header = "\n".join(lines[node.lineno - 1 : node.body[0].lineno - 1])
        yield f"```python\n{re.sub(r'  # .*', '', header).removesuffix(':')}\n```"
    yield inspect.getdoc(function)


def describe_class(kind):
    yield ast.get_docstring(parse(kind)[1])
    rows = [
        [f"`{ast.unparse(node)}`", meaning] for node, meaning in attributes(kind) if node.target.id[0] != "_"
    ]
    if rows:
        yield table(["Field", "Meaning"], rows)
    for name in METHODS.get(kind.__name__, "").split():
        member = getattr(kind, name)
        yield f"### {kind.__name__}.{name}"
        yield from describe_function(getattr(member, "fget", member), isinstance(member, property))


def python_page():
    yield "# Python"
    yield (
        "A keyword means what the [command's option](commands.md) of that name means.\n\n"
        "- `FilePath` is a string or a path.\n"
        "- `Records` is a file, a folder or a `Document`, or several of those.\n"
        "- `Lists` is `LABEL=FILE`, a file that carries its labels or an index, or several of those.\n"
        "- `tagger.names` is a [`Gazetteer`](#nameloregazetteerlivegazetteer)."
    )
    for path in [*sorted(namelore.__all__, key=lambda name: name[0].isupper()), *FURTHER.split()]:
        module, _, name = f"namelore.{path}".rpartition(".")
        thing = resolve_name(f"{module}:{name}")
        yield f"## {module}.{name}"
        yield from describe_class(thing) if inspect.isclass(thing) else describe_function(thing)


def flatten(settings, prefix=""):
    """Each setting as (dotted key, meaning, value)."""
    meanings = {
        node.target.id: meaning
        for kind in type(settings).__mro__[-2::-1]
        for node, meaning in attributes(kind)
    }
    for each in fields(settings):
        if is_dataclass(value := getattr(settings, each.name)):
            yield from flatten(value, f"{prefix}{each.name}.")
        else:
            yield prefix + each.name, meanings[each.name], value


def defaults():
    """By (key, meaning), the default of each architecture or preset that has that setting."""
    presets = {arch: TrainOptions(arch) for arch in ARCHITECTURES}
    presets["fast --start none"] = replace(presets["fast"], pretrained=False)
    presets['crf, features = "paper"'] = replace(presets["crf"], config={"features": "paper"})
    found = defaultdict(dict)
    for name, options in presets.items():
        with mock.patch.object(sentence_fit, "usable_cores", return_value="all cores"):
            settings = import_module(f"namelore.{ARCHITECTURES[options.arch].training}").settings_of(options)
        is_sentence_model = isinstance(settings, sentence_fit.SentenceSettings)
        unused = {f"noise.{key}" for key in sentence_fit.UNUSED_AUGMENTATION if is_sentence_model}
        for key, meaning, value in [
            *flatten(settings),
            *flatten(RawUse(), "raw."),
            *flatten(ChatSettings(), "teacher."),
        ]:
            if key not in unused and (not key.startswith("gazetteer.") or settings.enhanced):
                found[key, meaning][name] = value
    return found


def users(names):
    """The shortest way to name some architectures."""
    archs = [arch for arch in ARCHITECTURES if arch in names]
    networks = [arch for arch, row in ARCHITECTURES.items() if row.is_neural]
    groups = {"all": list(ARCHITECTURES), "networks": networks, "sentence networks": networks[1:]}
    return next((name for name, own in groups.items() if own == archs), ", ".join(f"`{a}`" for a in archs))


def default_cell(by_preset):
    """The commonest value, and then the exceptions."""
    by_value = defaultdict(list)
    for name, value in by_preset.items():
        if name in ARCHITECTURES or value != by_preset[re.match(r"\w+", name)[0]]:
            by_value[
                "unset" if value is None else json.dumps(value).replace('"all cores"', "all cores")
            ].append(name)
    usual, *others = sorted(by_value, key=lambda value: -len(by_value[value]))
    by_value[usual] = [name for name in by_value[usual] if name not in ARCHITECTURES]
    others += [usual] * bool(by_value[usual])  # A preset that goes back to the usual value.
    return "; ".join([usual, *(f"{', '.join(f'`{name}`' for name in by_value[v])}: {v}" for v in others)])


def settings_page():
    yield "# Settings"
    yield (
        "These are the keys of `namelore train --config FILE.toml`, and of `config` in Python.\n"
        "An unknown key is an error. *Networks* are all [architectures](../architectures.md) but `crf`,\n"
        "and *sentence networks* are all of those but `fast`."
    )
    yield "```toml\n[schedule]\nepochs = 20\n\n[raw]\nmine = false\n```"
    sections = defaultdict(list)
    for (key, meaning), by_preset in defaults().items():
        section, _, name = key.rpartition(".")
        sections[section].append([f"`{name}`", users(by_preset), default_cell(by_preset), meaning])
    for section, rows in sorted(sections.items()):
        yield f"## [{section}]" if section else "## Before any section"
        yield table(["Key", "For", "Default", "Meaning"], rows)


def pages():
    """Each page's text, by its path."""
    parts = {"commands.md": commands_page(), "python.md": python_page(), "settings.md": settings_page()}
    return {FOLDER / name: "\n\n".join([NOTICE, *filter(None, own)]) + "\n" for name, own in parts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
