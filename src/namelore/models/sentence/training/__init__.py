"""The PyTorch side of the sentence networks: inputs, recurrent layers, training and export."""
