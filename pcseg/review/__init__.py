"""Looking at labels, and finding the places where they are wrong."""
