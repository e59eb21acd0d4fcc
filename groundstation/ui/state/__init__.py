"""What is open and what is under way, apart from how it is shown."""
