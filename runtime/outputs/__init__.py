"""Where each frame's result goes: text, JSON, a video, a window or a browser."""
