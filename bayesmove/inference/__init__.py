"""Maximum likelihood and posterior sampling, for any model."""
