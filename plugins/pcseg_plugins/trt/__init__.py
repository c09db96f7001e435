"""The operators as TensorRT plugins, all derived from the table of operators."""
