"""Alignment from the images alone: photographs, or frames of a video, that come with no poses."""
