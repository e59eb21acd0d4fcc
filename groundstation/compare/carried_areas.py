"""The areas that the inspector outlined on one visit, laid on the next."""

import numpy as np

from crackfly.groundstation.compare.alignment import DifferentWalls
from crackfly.groundstation.compare.pair import lay_over
from crackfly.groundstation.mapping.result.areas import shape_of
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Area, Defect

UNCHECKED = "Outlined on an earlier visit."


def carried_areas(old: CrackMap, new: CrackMap) -> list[Area]:
    """None unless the wall's own texture says where they lie, and none that was marked again."""
    marked = [area for area in (*old.register.defects, *old.register.not_wall) if area.id]
    try:
        alignment = lay_over(old, new).alignment if marked else None
    except DifferentWalls:
        return []
    if alignment is None or alignment.residual_mm is None:
        return []
    size_mm, carried = new.register.wall_size_mm, []
    for area in marked:
        outline_mm = [(u, v) for u, v in alignment.to_new(np.array(area.outline_mm)).round(1).tolist()]
        shape, is_defect = shape_of(outline_mm, size_mm), isinstance(area, Defect)
        alike = new.register.defects if is_defect else new.register.not_wall
        overlaps = ((shape & shape_of(other.outline_mm, size_mm)).area for other in alike)
        if shape.area > 0 and all(overlap < 0.5 * shape.area for overlap in overlaps):
            note = (
                f"{UNCHECKED} {area.note.removeprefix(UNCHECKED).strip()}".strip() if is_defect else area.note
            )
            carried.append(area.model_copy(update={"outline_mm": outline_mm, "note": note}))
    return carried
