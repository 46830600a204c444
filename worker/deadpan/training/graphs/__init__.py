"""Trained weights to ONNX graphs, and back."""
