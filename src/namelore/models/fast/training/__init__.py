"""The PyTorch side of `fast`: its network, its training and its export."""
