"""From the files that people store to one table of attempts."""
