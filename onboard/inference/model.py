"""An ONNX file, opened with its card."""

from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.onboard.inference.card import ModelCard

MAX_BYTES = 1_000_000_000


class Model:
    """Each call uses one thread, and several threads may call at once."""

    def __init__(self, path: Path, task: str | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        # Without this, int8 sums saturate on x86 processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        content = read_bytes(path, MAX_BYTES)
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise CrackflyError(f"{path} is not an ONNX model, or is damaged or cut short.") from error
        self.path = path
        self.card = self._read_card(self._session.get_modelmeta().custom_metadata_map, task)

    def _read_card(self, metadata: Mapping[str, str], task: str | None) -> ModelCard:
        return ModelCard.from_metadata(metadata, self.path, task)

    def run(self, image: Floats, **others: Floats) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, {"image": image, **others})
        return outputs
