"""The verbs of `import ionsight`: plain arguments in, plain objects and data frames out."""
