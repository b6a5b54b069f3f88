"""The sizes of the `fast` network."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from namelore.core.settings import Count, Share


@dataclass(frozen=True)
class FastShape:
    """The section `[network]` of a configuration."""

    embedding: Count = 64
    """The width of a word feature's embedding."""
    word_hidden: Count = 192
    """The width of the word encoder's hidden layer."""
    width: Annotated[int, Meta(ge=3, le=3000, multiple_of=3)] = 96
    """The width of a token's state, a multiple of 3. Tagging time grows with its square."""
    taps: Literal[1, 3, 5, 7] = 5
    """The window: how many words, its own in the middle, make a token's input."""
    distances: Annotated[tuple[Count, ...], Meta(min_length=1)] = (1, 2, 4)
    """One layer for each, which reads the tokens that far to the left and right."""
    span_hidden: Count = 96
    """The width of the span classifier's hidden layer."""
    gated: bool = True
    """Whether the layers pass over the tokens that their window alone shows to be in no name."""
    dropout: Share = 0.2
    """Dropout on the inputs of the word encoder and the token encoder."""
    inner_dropout: Share = 0.1
    """Dropout inside the token encoder's layers and the span classifier."""


@dataclass(frozen=True)
class FastConfig:
    """What a saved model says of its arrays."""

    network: FastShape
    longest: int
    """The most tokens that a name had in training."""
