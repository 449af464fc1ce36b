# C++ programs whose calls come from a library's headers.
STACKS := tests/programs/cl/stacks
has_header = $(wildcard /usr/include/$(1))
STACK_PROGRAMS := $(if $(call has_header,CL/opencl.hpp),bindings-O0 bindings-O2) \
	$(if $(call has_header,boost/compute.hpp),boost_compute-O0)
TEST_PROGRAMS += $(STACK_PROGRAMS:%=$(BUILD)/$(STACKS)/%)

BUILD_CXX_PROGRAM = $(call brief,CXX) mkdir -p $(@D) && $(CXX) -g $(1) -o $@ $< -pthread -lOpenCL
$(BUILD)/$(STACKS)/%-O0: $(STACKS)/%.cpp
	$(call BUILD_CXX_PROGRAM,-O0)
$(BUILD)/$(STACKS)/%-O2: $(STACKS)/%.cpp
	$(call BUILD_CXX_PROGRAM,-O2)

$(BUILD)/tests/programs/gl/stacks/%: PROGRAM_CFLAGS += -O2 -fomit-frame-pointer
