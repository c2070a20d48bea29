"""The trainer: the train step, its placement on devices, the training loop and run directories."""
