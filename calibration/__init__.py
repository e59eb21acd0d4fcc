"""The camera: its model, files, chessboard solve and field of view."""
