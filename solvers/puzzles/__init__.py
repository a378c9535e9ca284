"""Methods that answer static puzzles."""
