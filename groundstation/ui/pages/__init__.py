"""One page for each step of an inspection."""
