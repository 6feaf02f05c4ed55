"""How much an experiment reveals: POD, estimators, precision and criteria."""
