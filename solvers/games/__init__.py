"""One Game interface over practice, local and remote games."""
