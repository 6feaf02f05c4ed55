"""Search for the protocol with the best score, and check a design by simulated fits."""
