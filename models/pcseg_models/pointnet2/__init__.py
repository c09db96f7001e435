"""PointNet++ (Qi et al., 2017)."""
