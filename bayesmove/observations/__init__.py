"""Choosing the observations that every model in a table scores."""
