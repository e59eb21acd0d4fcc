import numpy as np
import pytest
import torch

from crackfly.base.errors import CrackflyError
from crackfly.training.data.example import Example, Shape
from crackfly.training.extensions import naming
from crackfly.training.extensions.networks.fused import Scaling
from crackfly.training.extensions.networks.vgg import Vgg19, imagenet_vgg19


def test_columns_are_divided_by_their_maximum_and_gaps_take_the_mean():
    rows = torch.tensor([[1.0, 0, 10], [4, 0, torch.nan], [2, 0, 30]])
    expected = torch.tensor([[0.25, 0, 1 / 3], [1, 0, 2 / 3], [0.5, 0, 1]])
    assert torch.allclose(Scaling(rows)(rows), expected)


def test_the_head_learns_a_rare_class_as_well_as_a_common_one():
    torch.manual_seed(0)
    classes = np.repeat([0, 1, 2], [200, 20, 20])
    rows = [
        torch.rand(240, 60) + (torch.arange(60) // 20 == torch.tensor(classes)[:, None]) / 2 for _ in range(2)
    ]
    answers = naming.fit_head(rows[0], classes)(rows[1]).argmax(1).numpy()
    assert min(np.mean(answers[classes == label] == label) for label in range(3)) >= 0.9


def test_vgg19_takes_torchvisions_colour_weights_and_gives_512_features(tmp_path):
    state = Vgg19().state_dict() | {
        "features.0.weight": torch.ones(64, 3, 3, 3),
        "classifier.6.bias": torch.ones(9),
    }
    convolutions = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    assert [name for name in state if name.endswith("weight")] == [
        f"features.{n}.weight" for n in convolutions
    ]
    torch.save({name: value.half() for name, value in state.items()}, tmp_path / "vgg19.pth")
    network = imagenet_vgg19(tmp_path / "vgg19.pth")
    assert torch.equal(network.features[0].weight, torch.full((64, 1, 3, 3), 3.0))
    assert network(torch.zeros(1, 1, 32, 32))[-1].shape == (1, 512, 1, 1)
    (tmp_path / "vgg19.pth").write_text("words")
    with pytest.raises(CrackflyError, match="VGG19"):
        imagenet_vgg19(tmp_path / "vgg19.pth")


def test_tuning_parts_classes_that_the_backbone_did_not(monkeypatch):
    class Small(torch.nn.Conv2d):
        def forward(self, image):
            return [super().forward(image).relu()]

    torch.manual_seed(0)
    monkeypatch.setitem(naming.BACKBONES, "small", (lambda _: Small(1, 512, 8, 8), 3e-3))
    plain, spotted = np.full((2, 32, 32), 120, np.uint8)
    spotted[10:16, 10:16] = 20
    examples = [
        Example(plain, label=0),
        Example(spotted, None, [Shape.from_box(1, np.array([10, 10, 16, 16]))], 1),
    ]
    images = naming.deck_levels(torch.tensor(np.array([plain, spotted]))[:, None].float())

    def distance(steps):
        peaks = naming.tuned_backbone("small", None, examples, steps).backbone(images)[-1].amax((2, 3))
        return torch.dist(*peaks).item()

    assert distance(40) > 1.5 * distance(0)
