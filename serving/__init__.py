"""The live loop, and where poses go: text, JSON lines, a video, a window or a browser."""
