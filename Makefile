# `make` builds build/libgpusync.so and build/gpusync. README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
KHRONOS_REGISTRY ?= /usr/share/khronos-api
KHRONOS_INCLUDE ?= /usr/include

ifeq ($(filter -j%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:

ifeq ($(BUILD),)
$(error BUILD is empty; name a folder)
endif

GENERATED := $(BUILD)/generated
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral
PROJECT_CPPFLAGS := -I. -I$(BUILD) -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=300 \
	$(foreach v,1_0 1_1 1_2 2_0 2_1 2_2,-DCL_USE_DEPRECATED_OPENCL_$(v)_APIS)
PROJECT_CFLAGS := -std=gnu11 -pthread -fPIC -fvisibility=hidden -ffunction-sections \
	-ftls-model=initial-exec $(WARNINGS)
COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(FILE_CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed

# The shim needs only libc at run time, and shows the program none of its libraries.
SHIM_LIBS := -l:liblz4.a -l:libprotobuf-c.a -ldl
SHIM_LDFLAGS := -shared -Wl,--exclude-libs,ALL,-Bsymbolic,-z,nodelete,-z,now
GLSLANG_LIBS := -Wl,--start-group -lglslang -lMachineIndependent -lGenericCodeGen -lOSDependent \
	-lOGLCompiler -lSPIRV -lglslang-default-resource-limits -lSPIRV-Tools-opt -lSPIRV-Tools \
	-Wl,--end-group -lstdc++
COMMAND_LIBS := -llz4 -lprotobuf-c -ljansson -lpng -ldeflate -lz -lminizip -linih -ldw -lelf -lepoxy \
	$(GLSLANG_LIBS) -ldl -lm

objects_in = $(patsubst %,$(BUILD)/%.o,$(basename $(sort $(shell find $(1) -name '*.[cS]'))))

SCHEMAS := $(wildcard proto/schema/*.proto)
SCHEMA_SOURCES := $(SCHEMAS:proto/schema/%.proto=$(GENERATED)/%.pb-c.c)
TABLE_SOURCES := $(addprefix $(GENERATED)/,tables.c callers.c constants.c)
GENERATED_HEADERS := $(GENERATED)/identifiers.h $(SCHEMA_SOURCES:.c=.h)

CORE_OBJECTS := $(call objects_in,base proto shader model check driver) $(TABLE_SOURCES:.c=.o) $(SCHEMA_SOURCES:.c=.o)
SHIM_OBJECTS := $(call objects_in,shim) $(GENERATED)/wrappers.o
TOOL_OBJECTS := $(call objects_in,replay viewer triage)
CLI_OBJECTS := $(call objects_in,cli)
ANALYSER_OBJECT := $(BUILD)/cli/analyse.o

# These find each other by lying in one folder, here and when installed.
PRODUCTS := $(BUILD)/libgpusync.so $(BUILD)/gpusync $(BUILD)/gpusync-analyse

.PHONY: all clean
all: $(PRODUCTS)

$(BUILD)/libgpusync.so: $(SHIM_OBJECTS) $(BUILD)/libcore.a
	$(LINK) $(SHIM_LDFLAGS) -o $@ $^ $(SHIM_LIBS)

# Each loads only the libraries that it uses.
$(BUILD)/gpusync: $(filter-out $(ANALYSER_OBJECT),$(CLI_OBJECTS)) $(BUILD)/libtools.a \
	$(BUILD)/libcore.a
$(BUILD)/gpusync-analyse: $(ANALYSER_OBJECT) $(BUILD)/libcore.a
$(BUILD)/gpusync $(BUILD)/gpusync-analyse:
	$(LINK) -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/libcore.a: $(CORE_OBJECTS)
$(BUILD)/libtools.a: $(TOOL_OBJECTS)
$(BUILD)/libcore.a $(BUILD)/libtools.a:
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/%.o: %.S
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(GENERATED)/%.o: $(GENERATED)/%.c | $(GENERATED_HEADERS)
	$(COMPILE) -c -o $@ $<

# Thousands of one-line functions gain nothing from slow passes, debug data or sanitizers.
$(GENERATED)/wrappers.o $(GENERATED)/callers.o: FILE_CFLAGS := -O1 -g0 -fno-sanitize=all
$(BUILD)/base/arch/hash_avx2.o: FILE_CFLAGS := -O3 -mavx2
$(BUILD)/viewer/page/assets.o: $(wildcard viewer/page/*.js viewer/page/*.css viewer/page/*.html)
$(addprefix $(BUILD)/proto/file/,planes.o chunk.o repeats.o): FILE_CFLAGS := -O3
$(BUILD)/triage/export/helpers.o: triage/export/helpers.c.in
# A sanitizer's own start-up calls dlsym, before instrumented code can run.
$(BUILD)/shim/hook/dlsym.o $(BUILD)/shim/hook/libc.o: FILE_CFLAGS := -fno-sanitize=all

# The generator leaves unchanged files alone, so a stamp says when it last ran.
$(GENERATED)/stamp: $(wildcard proto/api/generator/*.py proto/api/*.api)
	@mkdir -p $(@D)
	$(PYTHON) -B proto/api/generator/generate.py --registry $(KHRONOS_REGISTRY) \
		--include $(KHRONOS_INCLUDE) --output $(@D) $(sort $(filter %.api,$^))
	@touch $@
$(GENERATED)/identifiers.h $(GENERATED)/wrappers.c $(TABLE_SOURCES): $(GENERATED)/stamp ;

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: proto/schema/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=proto/schema --c_out=$(@D) $<
.SECONDARY: $(SCHEMA_SOURCES) $(GENERATED_HEADERS)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(CORE_OBJECTS) $(SHIM_OBJECTS) $(TOOL_OBJECTS) $(CLI_OBJECTS))
include packaging/setup.mk packaging/install.mk
-include tests/tests.mk
