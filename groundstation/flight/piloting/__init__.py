"""The flight itself, tick by tick."""
