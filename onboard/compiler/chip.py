"""The GAP8's limits, and what the system and our own code take of them."""

CLUSTER_HZ = 100_000_000  # the Makefile's default
CORES = 8
FRAME_SIZE = (324, 244)

L2_BYTES = 512 * 1024
IMAGE_LIMIT_BYTES = 384 * 1024  # the radio bootloader lives above this
L1_BYTES = 64 * 1024
DMA_MAX_BYTES = 32_764

# FreeRTOS, PMSIS and CPX: the most that they add to an image, and all that they keep of L2 with short queues.
SYSTEM_IMAGE_BYTES = 63 * 1024
SYSTEM_L2_BYTES = L2_BYTES - 461_000
# Upper bounds on our code with its static data and the cluster's driver, and on our four tasks' stacks.
CODE_BYTES = 24 * 1024
TASK_BYTES = 9 * 1024
FRAME_BUFFERS = 2
LAYER_DESCRIPTION_BYTES = 412

# L1 less the drivers' own variables and the cores' stacks (platform.h).
L1_HEAP_BYTES = L1_BYTES - 512 - (1536 + 7 * 512)
SCRATCH_LIMIT_BYTES = L1_HEAP_BYTES - 768  # less the workspace's fixed part (engine.h)
SCRATCH_LEAST_BYTES = 2048  # box decoding works there too

MAX_SOURCES = 8
MAX_BOXES = 32
