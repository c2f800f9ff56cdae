"""Whether a fitted model describes the data, whatever its rivals do."""
