"""The emulator against the RI5CY core's Verilog, on the same executable."""

import shutil

import numpy as np
import pytest

from crackfly.onboard.compiler.graph import TensorShape
from crackfly.onboard.compiler.onnx_reader import read_network
from crackfly.onboard.compiler.program import compile_networks
from crackfly.onboard.emulation.gap8 import EmulatedGap8
from crackfly.onboard.emulation.random_networks import IMAGE_SHAPE, GraphBuilder
from crackfly.onboard.emulation.verilog import build_verilog_core

pytest.importorskip("pythondata_cpu_cv32e40p")
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("verilator", "g++", "make"))), reason="needs Verilator"
)


def every_kernel():
    builder = GraphBuilder(0)
    misaligned = builder.conv(builder.image, 8, [3, 3], strides=[3, 2], pads=[1, 1, 1, 1])
    pooled = builder.max_pool(misaligned, [3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    deep = builder.conv(builder.conv(pooled, 24, [1, 1]), 8, [3, 3], relu=True, pads=[1, 1, 1, 1])
    joined = builder.compute("Concat", [pooled, deep], pooled.shape._replace(channels=16), axis=1)
    mean = builder.compute("GlobalAveragePool", [joined], TensorShape(1, 1, 16))
    return compile_networks([read_network(builder.model(builder.gemm(mean, 3)), "network")])


def test_results_and_cycles_match_the_verilog():
    program = every_kernel()
    ours, verilog = EmulatedGap8(program, alone=True), EmulatedGap8(program, True, build_verilog_core())
    grey = np.random.default_rng(0).integers(0, 256, IMAGE_SHAPE, np.uint8)
    stages = zip(ours.run_stages(grey), verilog.run_stages(grey), strict=True)
    for (_, name, tiling), _ in stages:
        assert ours.cycles == pytest.approx(verilog.cycles, rel=0.05), name
        if tiling:
            assert np.array_equal(ours.read(tiling.layer.output), verilog.read(tiling.layer.output)), name
            assert len(np.unique(verilog.read(tiling.layer.output))) > 2
