"""Putting onto crops of real surveys what those surveys have too little of."""
