"""Running the deck's networks on a desktop, with onnxruntime."""
