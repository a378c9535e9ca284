"""The play loop, the score, recordings and benchmarks."""
