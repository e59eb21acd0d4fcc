"""crackfly from Python. `__init__.pyi` lists the stable names, and `docs/python.md` shows them in use."""

import lazy_loader

# Each name loads on first use, since every command starts here and needs few of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
