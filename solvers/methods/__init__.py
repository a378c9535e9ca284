"""The methods of `solve`: a program search, a small network, and language models.

Start with `pipeline`, which joins the others into a method. docs/solver.md explains the offline methods.
"""
