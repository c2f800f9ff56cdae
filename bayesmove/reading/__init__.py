"""From files and data frames to tracks and values."""
