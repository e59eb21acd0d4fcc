"""What surrounds the pages, and stays in view."""
