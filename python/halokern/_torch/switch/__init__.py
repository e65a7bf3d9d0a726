"""Makes an unchanged PyTorch program call our functions."""
