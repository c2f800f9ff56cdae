"""What a model hands to inference: parameters, a PyMC model and pointwise terms."""
