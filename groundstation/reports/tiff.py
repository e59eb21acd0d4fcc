"""The map at full resolution as a tiled TIFF that carries its scale."""

import io

import tifffile

from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.mask import draw_cracks


def tiff_layers(saved: CrackMap) -> bytes:
    register = saved.register
    pages = {
        "mosaic": saved.mosaic,
        "cracks": draw_cracks(saved.canvas, register.cracks),
        "coverage": saved.coverage,
    }
    px_per_cm = 10 / register.mm_per_px
    output = io.BytesIO()
    with tifffile.TiffWriter(output) as tiff:
        for name, layer in pages.items():
            tiff.write(
                layer,
                photometric="minisblack",
                tile=(256, 256),
                compression="zlib",
                compressionargs={"level": 1},
                resolution=(px_per_cm, px_per_cm),
                resolutionunit="CENTIMETER",
                description=f"{name}; {register.mm_per_px:g} mm a pixel; {register.axes}",
                software="crackfly",
                metadata=None,
            )
    return output.getvalue()
