"""One module a command. Each imports the science inside its function, so `--help` stays quick."""
