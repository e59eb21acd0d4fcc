"""Actions that join the ground station to the simulator, shared by both shells."""
