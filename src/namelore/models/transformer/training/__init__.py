"""The PyTorch side of `transformer`."""
