# A checkout of Bitcraze's firmware. The build looks for Kbuild files below this folder.
CRAZYFLIE_BASE ?= $(PWD)/../crazyflie-firmware
OOT_CONFIG := $(PWD)/app-config

include $(CRAZYFLIE_BASE)/tools/make/oot.mk
