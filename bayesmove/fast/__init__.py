"""Every use of an unstable interface of numba, PyTensor or nutpie. `inference.plain` needs none."""
