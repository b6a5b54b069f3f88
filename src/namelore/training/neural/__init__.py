"""The PyTorch code that all networks share in training."""
