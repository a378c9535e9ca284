"""Static puzzles: their grids and files, the verifier of programs, and the methods that answer them."""
