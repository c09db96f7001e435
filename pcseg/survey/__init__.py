"""Many files as one survey, on this machine or on a cluster."""
