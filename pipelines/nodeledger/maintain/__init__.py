"""The commands that change the past on purpose, and those that check and mend it."""
