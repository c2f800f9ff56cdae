"""Processes, which choose the state of each row. Each file names its class `PROCESS`."""
