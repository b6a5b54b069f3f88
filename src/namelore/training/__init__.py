"""What every architecture shares in training: the dataset, augmentation, the schedule and calibration."""
