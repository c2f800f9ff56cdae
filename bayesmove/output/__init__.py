"""Text, figures and files."""
