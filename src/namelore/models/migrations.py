"""Bringing a model folder of an earlier format up to date, in memory. The folder itself is never changed.

To change the format, raise `core.folder.FORMAT_VERSION` and add the step from the last released one here.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from namelore.core.folder import FORMAT_VERSION
from namelore.core.kernels import Array
from namelore.features.layout import SPAN_LAYOUT_ROWS, TOKEN_LAYOUT_ROWS

Manifest: TypeAlias = dict[str, Any]
Files: TypeAlias = dict[str, tuple[dict[str, Any], dict[str, Array]]]
"""The header and arrays of each file, by its name without `.lore`."""


def migrate(manifest: Manifest, files: Files) -> None:
    """Change both in place."""
    for version in range(manifest["format"], FORMAT_VERSION):
        STEPS[version](manifest, files)


def _from_1(manifest: Manifest, files: Files) -> None:
    # What was mined stood among the user's lists, with its text.
    indexes = [files.pop(f"names-{number}") for number in range(manifest["indexes"])]
    manifest["indexes"] = manifest["mined"] = 0
    for header, arrays in indexes:
        is_mined = any(source["mined"] for source in header["sources"])
        if is_mined:
            arrays |= {"text": arrays["text"][:0], "text_offsets": np.zeros_like(arrays["text_offsets"])}
        kind, count = ("mined", "mined") if is_mined else ("names", "indexes")
        files[f"{kind}-{manifest[count]}"] = header, arrays
        manifest[count] += 1
    if manifest["arch"] == "lookup":
        return

    files["label-prior"] = files.pop("memory")
    config, arrays = files["weights"] = files.pop("crf" if manifest["arch"] == "crf" else "network")
    if manifest["arch"] == "fast":
        config["network"] = manifest["training"]["settings"]["network"] | {"gated": False}
        for part, layout_rows in (("token", TOKEN_LAYOUT_ROWS), ("span", SPAN_LAYOUT_ROWS)):
            # It never saw the layout, so that adds nothing.
            arrays[f"weights.{part}_rows"] = np.pad(
                arrays.pop(f"weights.{part}_marks"), ((0, layout_rows), (0, 0))
            )
    elif manifest["arch"] == "crf":
        # The table begins with groups of six rows, one for each position in a match, in another order.
        rows = len(arrays["table"]) - len(arrays["vocabulary.keys"])
        groups = arrays["table"][:rows].reshape(rows // 6, 6, -1)
        arrays["table"] = np.r_[groups[:, [2, 1, 3, 0, 4, 5]].reshape(rows, -1), arrays["table"][rows:]]
        config["features"]["least_pair_frequency"] = config["features"].pop("least_pair_spread")
    else:
        config["subwords"] = []


STEPS: dict[int, Callable[[Manifest, Files], None]] = {1: _from_1}
"""For each released format, the step to the next."""
