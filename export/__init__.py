"""ONNX graphs, their precisions, TensorRT engines and parity checks."""
