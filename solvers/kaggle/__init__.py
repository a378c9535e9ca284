"""The one file, the notebook that carries it to Kaggle, and the adapters to the official framework."""
