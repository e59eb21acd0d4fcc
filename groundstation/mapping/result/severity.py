"""Width classes. They come from secondary sources, and are guidance to an engineer, never a verdict."""

from bisect import bisect_left
from dataclasses import dataclass

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.register import Crack


@dataclass(frozen=True)
class Scheme:
    title: str
    limits_mm: tuple[float, ...]  # the widest crack in each class but the last
    classes: tuple[str, ...]

    def classify(self, width_mm: float) -> str:
        return self.classes[bisect_left(self.limits_mm, width_mm)]

    def class_of(self, crack: Crack) -> str:
        """By the greatest width, whose interval may leave two classes open."""
        low, high = map(self.classify, crack.width_max_interval_mm)
        return low if low == high else f"between {low} and {high}"


def _single_limit(title: str, limit_mm: float) -> Scheme:
    return Scheme(title, (limit_mm,), (f"within {limit_mm:g} mm", f"over {limit_mm:g} mm"))


SCHEMES = {
    "bre-251": Scheme(
        "BRE Digest 251, masonry",
        (0.1, 1, 5, 15, 25),
        ("0 negligible", "1 very slight", "2 slight", "3 moderate", "4 severe", "5 very severe"),
    ),
    "aci-dry": _single_limit("ACI 224R, dry air", 0.41),
    "aci-humid": _single_limit("ACI 224R, humid air or soil", 0.30),
    "aci-deicing": _single_limit("ACI 224R, de-icing salt", 0.18),
    "aci-seawater": _single_limit("ACI 224R, seawater", 0.15),
    "aci-water-retaining": _single_limit("ACI 224R, water-retaining", 0.10),
    "eurocode-dry": _single_limit("Eurocode 2, reinforced, X0 and XC1", 0.4),
    "eurocode-exposed": _single_limit("Eurocode 2, reinforced, other exposure", 0.3),
}
DEFAULT_SCHEME = "bre-251"


def find_scheme(name: str) -> Scheme:
    if name not in SCHEMES:
        raise CrackflyError(f"There is no width scheme '{name}'. Choose from: {', '.join(SCHEMES)}.")
    return SCHEMES[name]
