"""DINOv2's small model as a frozen source of features, straight from its published weights."""

import cv2
import numpy as np
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from torch.nn import functional

SIDE_PX, PATCH_PX, WIDTH, HEADS, LAYERS = 224, 14, 384, 6, 12
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's


@torch.no_grad()
def features(pictures):
    """For each grey picture, its summary token and the peak of each feature over its patches."""
    weights = safetensors.torch.load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
    places = weights["embeddings.position_embeddings"]
    trained = places[:, 1:].unflatten(1, (37, 37)).permute(0, 3, 1, 2)
    patch_places = functional.interpolate(trained, SIDE_PX // PATCH_PX, mode="bicubic")
    summary = weights["embeddings.cls_token"] + places[:, :1]
    rows = []
    for grey in pictures:
        small = cv2.resize(grey, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)[..., None] / 255
        image = torch.from_numpy(((small - MEAN) / SPREAD).astype(np.float32)).permute(2, 0, 1)[None]
        projection = _layer(weights, "embeddings.patch_embeddings.projection")
        patches = functional.conv2d(image, *projection, stride=PATCH_PX) + patch_places
        tokens = torch.cat([summary, patches.flatten(2).transpose(1, 2)], 1)
        for number in range(LAYERS):
            tokens = _block(tokens, weights, f"encoder.layer.{number}")
        tokens = _normalised(tokens, weights, "layernorm")[0]
        rows.append(torch.stack([tokens[0], tokens[1:].amax(0)]))
    return torch.stack(rows)


def _block(tokens, weights, name):
    def linear(values, part):
        return functional.linear(values, *_layer(weights, f"{name}.{part}"))

    seen = _normalised(tokens, weights, f"{name}.norm1")
    parts = (linear(seen, f"attention.attention.{part}") for part in ("query", "key", "value"))
    heads = functional.scaled_dot_product_attention(
        *(each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in parts)
    )
    attended = linear(heads.transpose(1, 2).flatten(2), "attention.output.dense")
    tokens = tokens + weights[f"{name}.layer_scale1.lambda1"] * attended
    hidden = functional.gelu(linear(_normalised(tokens, weights, f"{name}.norm2"), "mlp.fc1"))
    return tokens + weights[f"{name}.layer_scale2.lambda1"] * linear(hidden, "mlp.fc2")


def _normalised(tokens, weights, name):
    return functional.layer_norm(tokens, (WIDTH,), *_layer(weights, name), eps=1e-6)


def _layer(weights, name):
    return weights[f"{name}.weight"], weights[f"{name}.bias"]
