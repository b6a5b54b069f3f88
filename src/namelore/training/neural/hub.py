"""Loading a Hugging Face model by name or folder."""

import logging
import sys
from pathlib import Path
from typing import Any

import torch

from namelore.core.errors import NameloreError, needs_extra

log = logging.getLogger(__name__)


def load_pretrained(name: str, kind: str, remedy: str) -> tuple[Any, Any, list[str]]:
    """Return a model of a `kind` such as "AutoModel", its tokenizer, and the weights that its files lack.

    transformers fills those at random. A mistyped path is never downloaded.
    """
    with needs_extra("transformers", f"The Hugging Face model {name}"):
        import transformers
    path = Path(name).expanduser()
    is_path = (
        name.startswith((".", "/", "~")) or name.count("/") > 1 or ("/" in name and path.parent.is_dir())
    )
    if not path.is_dir() and (is_path or path.exists()):
        raise NameloreError(f"{name}: no such folder. {remedy}")
    log.info("Loading %s", name)
    source = str(path) if path.is_dir() else name
    hub_logging: Any = transformers.logging
    verbosity, has_bars = hub_logging.get_verbosity(), hub_logging.is_progress_bar_enabled()
    hub_logging.set_verbosity_error()  # It would list the unused weights of the pretraining task.
    if not sys.stderr.isatty():
        hub_logging.disable_progress_bar()
    try:
        model, report = getattr(transformers, kind).from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # A hub, a file format and a model each fail in ways of their own.
        raise NameloreError(f"{name}: cannot be loaded ({first_line(error)}). {remedy}") from error
    finally:
        hub_logging.set_verbosity(verbosity)
        if has_bars:
            hub_logging.enable_progress_bar()
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise NameloreError(f"{name}: has no tokenizer that the `tokenizers` library can run. {remedy}")
    return model, tokenizer, sorted(report["missing_keys"])


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
