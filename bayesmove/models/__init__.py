"""Models: a process over laws, with terms and priors, put on data as a problem."""
