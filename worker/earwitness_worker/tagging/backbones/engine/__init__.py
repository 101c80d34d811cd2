"""Run backbones on a CPU: with OpenVINO where it has bf16, and otherwise with ONNX Runtime."""
