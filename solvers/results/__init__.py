"""Stored answers: read, verify, combine and select."""
