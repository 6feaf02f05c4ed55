"""Reading models, the bundled models, and priors."""
