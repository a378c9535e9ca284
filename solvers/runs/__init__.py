"""The play loop, recordings, benchmarks and the competition run."""
