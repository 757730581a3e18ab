"""The PyTorch modules, one a file."""
