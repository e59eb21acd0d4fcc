"""Setting aside the frames that are spoilt, and rating the sharpness of the rest."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crackfly_base.arrays import Floats
from crackfly_base.progress import Progress
from groundstation.inspection.folder import Inspection
from groundstation.inspection.frames import TORN, FrameStore
from groundstation.mapping.parallel import in_parallel

MOST_TORN = 0.25  # where more frames than this look torn, it is a sharp line on the wall or in the sensor


def screen_frames(inspection: Inspection, store: FrameStore, progress: Progress) -> tuple[Inspection, Floats]:
    """Sharpness is about 1, and less for a frame that is more blurred than its neighbours in time."""
    verdicts = in_parallel(store.judge, inspection.files, "Reading frames", progress)
    faults = [verdict.fault for verdict in verdicts]
    if faults.count(TORN) > MOST_TORN * len(faults):
        faults = [fault.replace(TORN, "") for fault in faults]
    inspection = inspection.without(faults)
    sharpness = 1e-6 + np.array(
        [one.sharpness for one, fault in zip(verdicts, faults, strict=True) if not fault]
    )
    usual = np.median(sliding_window_view(np.pad(sharpness, 4, mode="reflect"), 9), axis=1)
    return inspection, sharpness / usual
