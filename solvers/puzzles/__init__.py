"""What `solve` and `aggregate` both need: grids, puzzles, the verifier, and evidence about an answer."""
