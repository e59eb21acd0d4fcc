"""The crack map and its files."""
