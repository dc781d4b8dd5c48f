VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include packaging/build.mk tests/check.mk packaging/install.mk

all: $(PRODUCTS)

clean:
	rm -rf $(BUILD)
