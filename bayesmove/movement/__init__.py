"""Statistics that describe a track, with no model fitted."""
