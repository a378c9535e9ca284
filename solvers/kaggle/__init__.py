"""The competition run, and the one file and notebook that carry it to Kaggle."""
