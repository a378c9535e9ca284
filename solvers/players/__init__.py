"""Players other than our own: a language model, whoever is at the console, and framework agents."""
