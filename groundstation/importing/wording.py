"""What the command line and the window say of an import."""

from crackfly.groundstation.mapping.alignment.from_images.record import PhotographRecord


def summary(record: PhotographRecord) -> str:
    used, given = len(record.photographs), len(record.photographs) + len(record.left_out)
    count = f"Only {used} of {given} pictures" if record.left_out else f"{used} picture{'s' * (used > 1)}"
    width_m, height_m = (side / 1000 for side in record.wall_size_mm)
    return (
        f"{count} placed, on a wall of {width_m:.2f} × {height_m:.2f} m. "
        f"The scale is from {record.scale}, to ±{record.quality.scale_uncertainty:.1%}."
    )


def warnings(record: PhotographRecord) -> list[str]:
    return [f"Left out {frame.file}: {frame.reason}." for frame in record.left_out] + record.cautions
