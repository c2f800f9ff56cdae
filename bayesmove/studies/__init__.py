"""Many comparisons at once: sweeps, model recovery and simulation studies."""
