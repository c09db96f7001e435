"""From a PyTorch network to files that run without PyTorch."""
