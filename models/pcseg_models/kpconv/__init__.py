"""KP-FCNN and KP-CNN (Thomas et al., 2019)."""
