"""From tables and checks to claims, in words."""
