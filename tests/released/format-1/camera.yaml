format: 1
image_width: 200
image_height: 150
camera_matrix:
  rows: 3
  cols: 3
  data: [149.86774996716312, 0.0, 99.83014944331207, 0.0, 149.8472343618276, 74.52546905080733, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.048291409682929526, 0.003352457629163186, -9.057131008956042e-05, 0.0007390741781010483, 0.0]
mount_position: [0.0, 0.0, 0.0]
mount_tilt_deg: 0.0
calibration:
  views: 14
  error_px: 0.047
  sigma: {fx: 0.13, fy: 0.15, cx: 0.25, cy: 0.13, k1: 0.0015, k2: 0.0034, p1: 0.00025, p2: 0.00039, k3: 0.0}
