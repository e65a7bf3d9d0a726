"""from_processor: it reads a Transformers image processor, and has our kernels do its work."""
