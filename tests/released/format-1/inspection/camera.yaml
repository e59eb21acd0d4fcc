format: 1
image_width: 200
image_height: 150
camera_matrix:
  rows: 3
  cols: 3
  data: [150.0, 0.0, 99.5, 0.0, 150.0, 74.5, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.05, 0.01, 0.0, 0.0, 0.0]
mount_position: [0.022, 0.0, -0.01]
mount_tilt_deg: 0.0
