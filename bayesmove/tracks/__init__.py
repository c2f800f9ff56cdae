"""Reading files, and processing tracks into steps or values."""
