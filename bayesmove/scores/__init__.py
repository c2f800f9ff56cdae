"""Scores, the absolute check, and the verdict."""
