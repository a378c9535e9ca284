"""Which two of all the attempts to submit."""
