"""The map at full resolution as a tiled TIFF that carries its scale."""

import io

import tifffile

from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.mask import draw_cracks
from crackfly.groundstation.reports.backdrop import Backdrop


def tiff_layers(saved: CrackMap) -> bytes:
    register, mosaic = saved.register, Backdrop(saved).mosaic
    pages = {
        "mosaic": mosaic if mosaic.ndim == 2 else mosaic[..., ::-1],
        "cracks": draw_cracks(saved.canvas, register.cracks),
        "coverage": saved.coverage,
    }
    px_per_cm = 10 / register.mm_per_px
    scale = f"{register.mm_per_px:g} mm a pixel; {register.axes}"
    notice = f"; {register.notice}" * register.simulated
    output = io.BytesIO()
    with tifffile.TiffWriter(output) as tiff:
        for name, layer in pages.items():
            tiff.write(
                layer,
                photometric="minisblack" if layer.ndim == 2 else "rgb",
                tile=(256, 256),
                compression="zlib",
                compressionargs={"level": 1},
                resolution=(px_per_cm, px_per_cm),
                resolutionunit="CENTIMETER",
                description=f"{name}; {scale}{notice}",
                software="crackfly",
                metadata=None,
            )
    return output.getvalue()
