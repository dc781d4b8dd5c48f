# Builds the example against Debian's libtorch-dev. For another libtorch, set TORCH to the folder with include/ and lib/.
TORCH ?= /usr
OUT ?= .
CXXFLAGS ?= -O1
FLAGS = -std=c++17 -I../../include -I$(TORCH)/include -I$(TORCH)/include/torch/csrc/api/include -pthread
LIBRARIES = -L$(TORCH)/lib -Wl,-rpath,$(TORCH)/lib -ltorch_cpu -lc10

all: $(OUT)/train $(OUT)/train-marked

$(OUT)/train-marked: FLAGS += -DMARK_BATCHES
$(OUT)/train $(OUT)/train-marked: train.cpp
	$(CXX) $(FLAGS) $(CXXFLAGS) $< $(LIBRARIES) -o $@
