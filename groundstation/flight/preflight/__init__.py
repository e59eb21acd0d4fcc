"""All that is done with a vehicle on the ground."""
