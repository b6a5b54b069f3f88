"""The PyTorch side of GEANN: the span network, the gazetteer network and their training."""
