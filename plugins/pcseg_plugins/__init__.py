"""The custom operators. The table in `operators` and the kernels in `cpu` need no PyTorch."""
