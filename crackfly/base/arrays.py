"""Names for the kinds of array that cross package borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's annotations give no element type, so these names document it without enforcing it.
Array = NDArray[Any]
Floats = NDArray[Any]
Grey = NDArray[Any]  # uint8, rows by columns
Mask = NDArray[np.bool_]
