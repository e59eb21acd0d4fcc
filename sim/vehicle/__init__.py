"""A virtual Crazyflie: its airframe, and the parts of the stock firmware that a ground station meets."""
