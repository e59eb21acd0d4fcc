"""The `crackfly` command."""
