"""The models: densities as PyTensor formulas, with their priors."""
