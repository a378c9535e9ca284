"""The language of grid and object operations that `search` writes its programs in."""
