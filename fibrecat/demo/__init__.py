"""A small simulated survey, taken through the commands that a user would call."""
