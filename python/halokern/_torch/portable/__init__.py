"""What a call is handed to where we offer more than torch.nn.functional does.

All of it is PyTorch's own operators, and so works under every transform and exporter.
"""
