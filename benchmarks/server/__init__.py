"""The measurements of the `server` suite, all on real processes."""
