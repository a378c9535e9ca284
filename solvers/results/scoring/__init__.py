"""Who solves what: each method, their union and the selection."""
