"""The choices in mapping that a person might change."""
