"""The custom operators. Only `definitions` and `torch_ops` import PyTorch."""
