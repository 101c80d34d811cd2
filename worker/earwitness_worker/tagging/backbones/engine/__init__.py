"""Run backbones on a CPU with ONNX Runtime. Import that library only through `session`."""
