# One wall of a room, from corner to corner and from the skirting to the ceiling.
format: 1
standoff: 30cm
ceiling: 2.6m
side_margin: 20cm
keep_outs:
  - {name: heating pipe, left: 3.4m, bottom: 0m, width: 6cm, height: 2.5m, depth: 10cm}
  - {name: window and sill, left: 1m, bottom: 90cm, width: 1.2m, height: 1.1m, depth: 15cm}
wall:
  lower_left: [1.5, 2.25, 0.1]
  lower_right: [1.5, -2.25, 0.1]
  height: 2.5
