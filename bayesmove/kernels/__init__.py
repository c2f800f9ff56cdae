"""Numerical loops over arrays. They know no distribution."""
