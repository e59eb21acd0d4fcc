"""A virtual Crazyflie, Lighthouse, camera, AI deck and wall, served on loopback."""
