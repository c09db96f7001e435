"""What a client orders: terrain and canopy rasters, and building footprints."""
