# Lengths are metres, unless written with a unit.
format: 1
pattern: sweep
direction: rows
standoff: 0.3
overlap: 0.3
exposure_ms: 6.0
blur_px: 1.5
frames_per_s: 2.0
max_speed_m_s: 0.5
viewpoint_s: 3.0
battery_s: 180.0
takeoff: [0.0, 0.0, 0.0]
ceiling: null
back_off: 0.3
position_error: 0.03
floor_margin: 0.15
ceiling_margin: 0.25
side_margin: 0.0
keep_out_margin: 0.2
keep_outs: []
wall:
  name: Stair wall
  lower_left: [1.0, 0.21, 0.4]
  lower_right: [1.0, -0.21, 0.4]
  height: 0.24
camera:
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
