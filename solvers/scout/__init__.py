"""Scout, the model-based agent: one mechanism a file."""
