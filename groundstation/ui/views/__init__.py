"""Pictures that several pages show: the wall, the camera, and charts."""
