"""From a checkpoint to a model file and a TensorRT engine."""
