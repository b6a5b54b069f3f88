"""`namelore train`."""

from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import ANNOTATED, LISTS, reads
from namelore.formats.options import ReadOptions


@reads(ANNOTATED, LISTS)
def train(
    output: Annotated[str, option("--output -o", "MODEL", "The folder to write.")],
    data: Annotated[Several, option("--data", "FILE", "Labelled text.")] = None,
    dev: Annotated[
        str | None, option("--dev", "FILE", "Labelled text to tune on. By default, part of --data.")
    ] = None,
    names: arguments.Names = None,
    raw: arguments.Raw = None,
    teacher: Annotated[
        str | None, option("--teacher", "MODEL|URL", "A model, or an LLM's chat endpoint, that labels --raw.")
    ] = None,
    teacher_model: Annotated[
        str | None, option("--teacher-model", "NAME", "The LLM to ask at the teacher's URL.")
    ] = None,
    describe: Annotated[Several, option("--describe", "LABEL=WORDS", "Tell the LLM what a label is.")] = None,
    teacher_calls: Annotated[
        int | None, option("--teacher-calls", "N", "The most passages to send to the LLM. By default, 500.")
    ] = None,
    start: Annotated[
        str | None,
        option("--start", "MODEL", "A fast model to go on from, english, or none for no pretraining."),
    ] = None,
    arch: Annotated[str, option("--arch", "NAME", "The architecture. By default, fast.")] = "fast",
    encoder: Annotated[
        str | None, option("--encoder", "NAME", "A Hugging Face encoder, by name or folder.")
    ] = None,
    lang: Annotated[str | None, option("--lang", "CODE", "The text's language, such as en or fa.")] = None,
    seed: Annotated[int, option("--seed", "N", "The same seed gives the same model.")] = 0,
    precision: Annotated[
        float | None, option("--precision", "P", "Choose the threshold for this precision.")
    ] = None,
    drop_whole_names: Annotated[
        bool, typer.Option("--drop-whole-names", help="Drop sentences tagged whole as one name.")
    ] = False,
    drop_sparse: Annotated[
        int | None, option("--drop-sparse", "N", "Drop sentences of N words or more with under two names.")
    ] = None,
    config: Annotated[
        str | None, option("--config", "FILE.toml", "Changes to the architecture's settings.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Train a model on whatever you have: labelled text, name lists, raw text, a teacher."""
    from namelore.api import training

    training.train(
        data or (), output=output, dev=dev, names=names or (), raw=raw or (), teacher=teacher, start=start,
        teacher_model=teacher_model, describe=describe or (), teacher_calls=teacher_calls,
        arch=arch, encoder=encoder, lang=lang,
        seed=seed, precision=precision, drop_whole_names=drop_whole_names, drop_sparse=drop_sparse,
        config=config, options=options,
    )  # fmt: skip
