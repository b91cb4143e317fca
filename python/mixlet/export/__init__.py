"""Models as source text in other languages, and as ONNX. These load on first use."""
