"""Lays a report's blocks out, and adds no words of its own but for the page furniture."""
