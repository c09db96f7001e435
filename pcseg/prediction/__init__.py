"""Labelling clouds and files."""
