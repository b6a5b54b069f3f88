"""Name lists from Wikipedia: each link's anchor text, under the label of the page that it points at."""

from namelore.harvest.wikipedia.links import AnchorName
from namelore.harvest.wikipedia.names import WikipediaSettings, wikipedia_names, write_wikipedia_names

__all__ = ["AnchorName", "WikipediaSettings", "wikipedia_names", "write_wikipedia_names"]
