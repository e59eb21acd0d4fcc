"""What runs on the AI deck: int8 models, the wire protocol, the compiler and the firmware."""
