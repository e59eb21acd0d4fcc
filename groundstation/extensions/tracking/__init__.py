"""Following detections from frame to frame, so that each crack has one id."""
