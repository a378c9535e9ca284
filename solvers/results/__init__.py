"""Stored answers to static puzzles: read, select and score."""
