"""Reads arguments as users give them, for every front end. It needs no PyTorch."""
