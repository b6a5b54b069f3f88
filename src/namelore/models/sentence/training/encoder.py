"""A Hugging Face encoder, frozen or fine-tuned, that gives each token the vector of its first piece."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.errors import NameloreError
from namelore.core.kernels import Ints
from namelore.core.settings import Amount, Chance, Size
from namelore.models.onnx_graphs import Graphs
from namelore.models.sentence.featuriser import Feed
from namelore.models.sentence.padding import PaddedBatch
from namelore.models.sentence.training.graphs import as_tensors, export_graph
from namelore.models.sentence.training.recurrent import pick
from namelore.models.sentence.word_pieces import WordPieces
from namelore.text.tokens import Tokens, tokenise
from namelore.training.neural.hub import first_line, load_pretrained

log = logging.getLogger(__name__)

ENGLISH, MULTILINGUAL = "google-bert/bert-base-cased", "google-bert/bert-base-multilingual-cased"
MOST_POSITIONS = 512
MOST_WEIGHTS = 500_000_000
"""One ONNX graph holds 2 GB."""
MOST_CACHED = 1 << 30
"""The most numbers in the cache of a frozen encoder's vectors, at two bytes each."""
_REMEDY = "Give --encoder the name or folder of a Hugging Face encoder such as bert-base-cased."


@dataclass(frozen=True)
class EncoderSettings:
    always: bool = False
    """Whether the network has an encoder even if none is named."""
    rate: Amount = 0.0
    """The learning rate of the encoder's own weights. At 0 it is frozen."""
    layers: Size = 4
    """How many of its last layers are averaged."""
    frozen: Chance = 0.0
    """The share of its layers, from the first, that fine-tuning leaves as they are, with the embeddings."""


def default_encoder(lang: str | None, tokens: Tokens, seen: Ints) -> str:
    """Where no language is given, text counts as English if `the` is at least one token in a hundred."""
    if lang:
        return ENGLISH if lang.lower().replace("_", "-").split("-")[0] in ("en", "eng") else MULTILINGUAL
    return ENGLISH if np.mean(tokens.keys[seen] == tokenise(["the"]).keys) >= 0.01 else MULTILINGUAL


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


class Encoder(nn.Module):
    def __init__(self, name: str, use: EncoderSettings) -> None:
        super().__init__()
        self.name, self.use = name, use
        self.model, tokenizer = _load(name)
        self.model.requires_grad_(use.rate > 0)
        self._frozen = _lower_parts(self.model, use.frozen)
        for part in self._frozen:
            part.requires_grad_(False)
        self.width: int = self.model.config.hidden_size
        # RoBERTa and models like it reserve two positions.
        positions = getattr(self.model.config, "max_position_embeddings", MOST_POSITIONS) - 2
        description = np.frombuffer(tokenizer.backend_tokenizer.to_str().encode(), np.uint8)
        limit = min(positions, tokenizer.model_max_length, MOST_POSITIONS)
        self.pieces = WordPieces(description, limit, tokenizer.unk_token_id or 0)
        self._vectors, self._is_known = torch.empty(0), np.empty(0, np.bool_)
        self._check_export()

    def forward(self, feed: Feed) -> dict[str, Tensor]:
        """Training puts its batch in the feed as "padded". Without that, this is the exported pass."""
        if "padded" not in feed:
            return {"encoded": self._encode(feed)}
        device = feed["ids"].device
        with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device)):
            return {"encoded": (self._encode(feed) if self.use.rate else self._encode_cached(feed)).float()}

    def train(self, mode: bool = True) -> "Encoder":
        """What is frozen has no dropout."""
        super().train(mode and self.use.rate > 0)
        for part in self._frozen:
            part.eval()
        return self

    def _encode(self, feed: Feed) -> Tensor:
        output = self.model(input_ids=feed["ids"], attention_mask=feed["mask"], output_hidden_states=True)
        layers = [pick(states, feed["picks"]) for states in output.hidden_states[-self.use.layers :]]
        return torch.stack(layers).mean(0)

    def _encode_cached(self, feed: Feed) -> Tensor:
        """A frozen encoder reads each sentence of the corpus once, however many epochs there are."""
        padded: PaddedBatch = feed["padded"]
        size = len(padded.tokens.keys)
        if size * self.width > MOST_CACHED:
            return self._encode(feed)
        if len(self._is_known) != size:
            self._vectors = torch.empty(size, self.width, dtype=torch.bfloat16)
            self._is_known = np.zeros(size, np.bool_)
        if not self._is_known[padded.places].all():
            cells = padded.cells()
            places = padded.places.ravel()[cells]
            self._vectors[places] = self._encode(feed).flatten(0, 1).cpu()[cells].bfloat16()
            self._is_known[places] = True
        return self._vectors[padded.places].to(feed["ids"].device)

    @torch.no_grad()
    def _check_export(self) -> None:
        """Find out before training, not after it, whether the exported graph agrees with the encoder."""
        tokens = tokenise(["Some words, in rows of other lengths than those of the example."])
        everything = np.arange(len(tokens.keys))
        example = self.pieces.feed(PaddedBatch(tokens, everything, np.array([0, 3]), np.array([3, 5])))
        other = self.pieces.feed(PaddedBatch(tokens, everything, np.array([0, 1, 4]), np.array([1, 4, 12])))
        try:
            found = Graphs(export_graph("encoder", self, example))("encoder", other)["encoded"]
            wanted = self._encode(as_tensors(other, torch.device("cpu"))).numpy()
        except Exception as error:  # Each kind of model fails in a way of its own.
            raise NameloreError(
                f"{self.name}: cannot be run as an encoder ({first_line(error)}). {_REMEDY}"
            ) from error
        if not np.allclose(found, wanted, 0.01, 0.01):
            raise NameloreError(f"{self.name}: its export to ONNX gives other results. {_REMEDY}")


def _lower_parts(model: Any, share: float) -> list[nn.Module]:
    """The embeddings and that share of the layers. Nothing, if the model keeps no plain list of layers."""
    depth = getattr(model.config, "num_hidden_layers", 0)
    layers = [each for each in model.modules() if isinstance(each, nn.ModuleList) and len(each) == depth]
    if not (layers and int(share * depth)):
        return []
    return [getattr(model, "embeddings", model.get_input_embeddings()), *layers[0][: int(share * depth)]]


def _load(name: str) -> tuple[Any, Any]:
    model, tokenizer, missing = load_pretrained(name, "AutoModel", _REMEDY)
    if needed := [weights for weights in missing if not weights.startswith("pooler.")]:
        raise NameloreError(f"{name}: lacks weights such as {needed[-1]}. {_REMEDY}")
    if model.num_parameters() > MOST_WEIGHTS:
        raise NameloreError(f"{name}: has over {MOST_WEIGHTS:,} weights. Choose a smaller encoder.")
    return model, tokenizer
