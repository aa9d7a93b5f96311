"""Names for the arrays that pass between the parts."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Rgb: TypeAlias = NDArray[np.uint8]  # height × width × 3
Grey: TypeAlias = NDArray[np.uint8]  # height × width
Probability: TypeAlias = NDArray[np.float32]  # height × width, 0..1
Metres: TypeAlias = NDArray[np.float32]  # distances, NaN where there is none
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Pose: TypeAlias = NDArray[np.float64]  # 4 × 4; takes points from a frame to its parent
