"""`prio`: graph exploration by priorities that are learned across games and adapted within one."""
