"""Criteria and predictive scores of fits, and their tables."""
