"""Training the CRF. It needs no PyTorch."""
