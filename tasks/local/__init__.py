"""The default back end: supervised processes on the server's own machine."""
