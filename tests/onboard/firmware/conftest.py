import json

import onnx
import pytest

from crackfly.onboard import models
from crackfly.onboard.compiler.program import compile_models
from crackfly.sim.emulated_deck import sample_frames


@pytest.fixture(scope="session")
def frames():
    return list(sample_frames(6))


@pytest.fixture(scope="session")
def shipped():
    return compile_models()


@pytest.fixture(scope="session")
def eager_models(tmp_path_factory):
    """The shipped networks with thresholds so low that every frame has boxes, whatever the weights."""
    paths = []
    for path in models.CLASSIFIER, models.DETECTOR:
        model = onnx.load(path)
        card = model.metadata_props[0]
        card.value = json.dumps(json.loads(card.value) | {"threshold": 1e-4})
        paths.append(tmp_path_factory.mktemp("eager") / path.name)
        onnx.save(model, paths[-1])
    return paths


@pytest.fixture(scope="session")
def eager(eager_models):
    return compile_models(*eager_models)
