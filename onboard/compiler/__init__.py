"""From int8 ONNX networks to the C tables that the deck's firmware runs.

onnx_reader → graph → lowering and tiling → arena → program → c_source → export.
"""
