"""`compare` and its result, which call the stages in order."""
