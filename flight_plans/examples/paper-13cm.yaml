# The experiment of Sorilla, Chu and Chua (2024): stop and shoot from 13 cm.
# The propellers pass 8 cm from the wall, which is less than Lighthouse can err by.
format: 1
pattern: grid
standoff: 13cm
overlap: 30%
wall:  # a board of 1 by 0.6 m, 1 m ahead of the takeoff point; the size is ours
  lower_left: [1.0, 0.5, 0.5]
  lower_right: [1.0, -0.5, 0.5]
  height: 0.6
