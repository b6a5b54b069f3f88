"""What every architecture learns from and is tuned on, without PyTorch."""
