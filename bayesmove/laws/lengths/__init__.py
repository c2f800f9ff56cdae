"""The built-in laws of lengths. Each file names its law `LAW`, and is found by that."""
