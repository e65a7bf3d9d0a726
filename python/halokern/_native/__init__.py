"""The package's library, as Python sees it without PyTorch."""
