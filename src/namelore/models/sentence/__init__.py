"""What the networks that read padded sentences share: `transformer` and the papers' models.

A network is exported as a few ONNX graphs with array code between them. The same array code runs the
PyTorch modules during training, and their graphs afterwards.
"""
