"""From a population of cells to its parameters (Sarkar and Sobie 2010), and what noise leaves."""
