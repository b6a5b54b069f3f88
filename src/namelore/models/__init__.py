"""The models. Each has a tagging half, and a `training` half that alone may import PyTorch."""
