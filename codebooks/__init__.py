"""Each object's views, encoded and compressed."""
