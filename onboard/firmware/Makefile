# The crackfly app for the AI deck. In Bitcraze's image: source /gap_sdk/configs/ai_deck.sh; make clean build image

APP = crackfly
PMSIS_OS = freertos
io = uart

# Bitcraze's CPX library: a checkout of their examples in this folder, or the one that this folder is in.
CPX_DIR ?= $(firstword $(wildcard ../../../lib/cpx) aideck-gap8-examples/lib/cpx)
ifeq ($(wildcard $(CPX_DIR)/src/cpx.c),)
$(warning No CPX library in $(CPX_DIR). Run: git clone https://github.com/bitcraze/aideck-gap8-examples)
else ifeq ($(shell grep -c 'ifndef TXQ_SIZE' $(CPX_DIR)/src/com.c),0)
$(error $(CPX_DIR) is too old to shorten its queue, so the app would crash for lack of memory. Run git pull in it)
endif

APP_SRCS += src/app.c src/boxes.c src/camera.c src/detect.c src/layer.c src/levels.c src/link.c src/wire.c
APP_SRCS += src/model.c src/settings.c src/platform_gap8.c
APP_SRCS += $(CPX_DIR)/src/com.c $(CPX_DIR)/src/cpx.c
APP_INC += $(CPX_DIR)/inc

# KERNELS=reference builds the portable kernels: the same results, many times slower.
ifeq ($(KERNELS),reference)
APP_SRCS += src/kernels_reference.c
else
APP_ASM_SRCS += src/kernels_simd.S
endif

# The cluster can run at 175, but the camera then misses more captures.
CLUSTER_MHZ ?= 100

APP_CFLAGS += -O2 -g -DCLUSTER_MHZ=$(CLUSTER_MHZ)
APP_CFLAGS += -DconfigUSE_TIMERS=1 -DINCLUDE_xTimerPendFunctionCall=1
# CPX's default queue takes 80 kB of L2, which the networks need.
APP_CFLAGS += -DTXQ_SIZE=5

include $(RULES_DIR)/pmsis_rules.mk
