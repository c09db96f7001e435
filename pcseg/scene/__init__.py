"""From a cloud to the inputs of a network: tiles, terrain, the grid pyramid and features."""
