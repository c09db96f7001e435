"""Training a network on labelled scans."""
