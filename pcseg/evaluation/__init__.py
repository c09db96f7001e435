"""Scoring labels against the truth."""
