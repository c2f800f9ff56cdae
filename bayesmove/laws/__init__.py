"""Laws: each describes one stream of data in one state."""
