"""Talking to the Crazyflie and its deck."""
