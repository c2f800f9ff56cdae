"""Maximum likelihood and posterior sampling of any `Problem`."""
