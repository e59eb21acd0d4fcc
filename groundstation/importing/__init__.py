"""Photographs and videos from any camera, made into an inspection or added to one."""
