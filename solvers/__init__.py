"""Everything around the published agent: games, runs, scout, static puzzles and the commands."""
