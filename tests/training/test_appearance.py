import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.base.images import write_image
from crackfly.groundstation.extensions.tracking.appearance import Embedder
from crackfly.training.extensions.appearance import train_embedder
from tests.support.labelled_images import wall, write_set


def test_triplets_teach_an_embedder_to_tell_unseen_cracks_apart(tmp_path):
    for number in range(100):
        grey, mask = wall(
            number, (128, 128), (64 - 45 * np.cos(number), 64 - 45 * np.sin(number), number, 90)
        )
        write_image(tmp_path / f"data/images/wall{number}.png", grey)
        write_image(tmp_path / f"data/masks/wall{number}.png", mask * np.uint8(255))
    untrained = train_embedder(tmp_path / "data", tmp_path / "untrained", steps=1)[1]
    model, accuracy = train_embedder(tmp_path / "data", tmp_path / "trained", steps=60)
    assert accuracy > untrained + 0.1
    assert np.linalg.norm(Embedder(model)(grey, np.array([[10, 10, 90, 90]]))[0]) == pytest.approx(1)


def test_class_folders_are_refused_since_they_hold_no_boxes(tmp_path):
    write_set(tmp_path / "data", "class folders")
    with pytest.raises(CrackflyError, match="boxes"):
        train_embedder(tmp_path / "data", tmp_path / "model", steps=1)
