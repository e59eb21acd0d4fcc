"""Where the vehicle should be, and what is left to fly."""
