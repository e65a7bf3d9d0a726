"""Runs the operators on other libraries' arrays, for halokern.arrays and halokern.pictures."""
