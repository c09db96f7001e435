"""The back ends that run on PyTorch's tensors, and their engine files."""
