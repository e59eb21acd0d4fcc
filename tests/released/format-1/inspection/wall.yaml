format: 1
name: Stair wall
lower_left: [1.0, 0.21, 0.4]
lower_right: [1.0, -0.21, 0.4]
height: 0.24
