"""The methods of `solve`: a program search, a small network, and language models."""
