"""The camera model, its files, the board, lens calibration, and the sources of frames."""
