"""The functions of the Python interface. `crackfly` gives each its public name."""
