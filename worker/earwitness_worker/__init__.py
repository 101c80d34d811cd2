"""What runs in the workers: consensus methods, taggers and the tasks that call them."""

import os
import sys

# ONNX Runtime and the Hugging Face client report usage to their makers, unless they find these when imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO does, unless this is missing
