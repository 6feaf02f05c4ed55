"""The science, usable with no web stack."""
