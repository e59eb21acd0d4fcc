"""What the stages share: pixel grids, polylines, and where frames lie on the wall."""
