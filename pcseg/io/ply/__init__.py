"""PLY, text and binary. Only the values that change are rewritten."""
