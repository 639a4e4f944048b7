"""Policies as ONNX files, which run where townhall is not installed."""
