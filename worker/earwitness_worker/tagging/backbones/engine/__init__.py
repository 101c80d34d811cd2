"""Run backbones on a CPU with ONNX Runtime."""
