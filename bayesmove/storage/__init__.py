"""Saved results, in every released format."""
