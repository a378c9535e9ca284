"""Methods that consult a language model through an OpenAI-compatible endpoint."""
