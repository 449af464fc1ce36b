# `make` builds build/libgpusync.so and build/gpusync. README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
PKG_CONFIG ?= pkg-config
# protobuf-c deprecates protoc-c, but protoc is a package of its own.
PROTOC ?= $(if $(shell command -v protoc),protoc,protoc-c)
KHRONOS_REGISTRY ?= /usr/share/khronos-api
KHRONOS_INCLUDE ?= /usr/include

ifeq ($(filter -j%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:

ifeq ($(BUILD),)
$(error BUILD is empty; name a directory)
endif

# $(call brief,STEP) starts a recipe's line, and prints the step and the target in place of the command.
ifneq ($(V),1)
brief = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-6s %s\n' $(1) $@ &&)
endif

GENERATED := $(BUILD)/generated
# packaging/find-libraries leaves its flags here. Only recipes read them, so `make setup` needs none.
FOUND := $(BUILD)/found
found = $(strip $(file <$(FOUND)/$(1)))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral
PROJECT_CPPFLAGS = -I. -I$(BUILD) $(call found,compile) -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=300 \
	$(foreach v,1_0 1_1 1_2 2_0 2_1 2_2,-DCL_USE_DEPRECATED_OPENCL_$(v)_APIS)
PROJECT_CFLAGS := -std=gnu11 -pthread -fPIC -fvisibility=hidden -ffunction-sections \
	-ftls-model=initial-exec $(WARNINGS)
COMPILE = $(call brief,CC) $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) \
	$(FILE_CFLAGS) -MMD -MP
LINK = $(call brief,LINK) $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections,--as-needed

# The shim shows the program none of its libraries. With `-z defs`, a use of glslang or libdw fails to
# link; a sanitizer leaves symbols of its own undefined.
SHIM_LIBS = $(call found,link-shim) -ldl
SHIM_LDFLAGS := -shared -Wl,--exclude-libs,ALL,-Bsymbolic,-z,nodelete,-z,now \
	$(if $(findstring -fsanitize,$(CFLAGS)),,-z defs)
COMMAND_LIBS = $(call found,link-command) -ldl -lm

quoted = '$(subst ','\'',$(1))'
linked = $(filter %.o,$(1)) $(filter %.a,$(1))
objects_in = $(patsubst %,$(BUILD)/%.o,$(basename $(sort $(shell find $(1) -name '*.[cS]'))))

SCHEMAS := $(wildcard proto/schema/*.proto)
SCHEMA_SOURCES := $(SCHEMAS:proto/schema/%.proto=$(GENERATED)/%.pb-c.c)
TABLE_SOURCES := $(addprefix $(GENERATED)/,tables.c callers.c constants.c)
GENERATED_HEADERS := $(GENERATED)/identifiers.h $(SCHEMA_SOURCES:.c=.h)

# What must exist before any file is compiled.
PREPARED := $(GENERATED_HEADERS) $(FOUND)/compile

# Each directory is a library that uses only those after it, so the linker reads each once.
CORE_LAYERS := driver check model shader proto base
COMMAND_LAYERS := cli triage viewer replay $(CORE_LAYERS)
LAYERS := shim $(COMMAND_LAYERS)
CORE_ARCHIVES := $(CORE_LAYERS:%=$(BUILD)/lib%.a)
COMMAND_ARCHIVES := $(COMMAND_LAYERS:%=$(BUILD)/lib%.a)

MAIN_OBJECTS := $(BUILD)/cli/main.o $(BUILD)/cli/analyse.o
GENERATED_OBJECTS.proto := $(TABLE_SOURCES:.c=.o) $(SCHEMA_SOURCES:.c=.o)
GENERATED_OBJECTS.shim := $(GENERATED)/wrappers.o
objects_of = $(filter-out $(MAIN_OBJECTS),$(call objects_in,$(1))) $(GENERATED_OBJECTS.$(1))

# These find each other by being in one directory, here and when installed.
PRODUCTS := $(BUILD)/libgpusync.so $(BUILD)/gpusync $(BUILD)/gpusync-analyse

.PHONY: all clean
all: $(PRODUCTS)
$(PRODUCTS): $(FOUND)/compile

# The shim's own objects all go in, since only the traced program calls their functions.
$(BUILD)/libgpusync.so: $(call objects_of,shim) $(CORE_ARCHIVES)
	$(LINK) $(SHIM_LDFLAGS) -o $@ $(call linked,$^) $(SHIM_LIBS)

# Each loads only the libraries that it uses.
$(BUILD)/gpusync: $(BUILD)/cli/main.o $(COMMAND_ARCHIVES)
$(BUILD)/gpusync-analyse: $(BUILD)/cli/analyse.o $(CORE_ARCHIVES)
$(BUILD)/gpusync $(BUILD)/gpusync-analyse:
	$(LINK) -o $@ $(call linked,$^) $(COMMAND_LIBS)

$(foreach layer,$(COMMAND_LAYERS),$(eval $(BUILD)/lib$(layer).a: $(call objects_of,$(layer))))
$(COMMAND_ARCHIVES):
	@rm -f $@
	$(call brief,AR) $(AR) qcs $@ $^

$(FOUND)/compile: packaging/find-libraries
	$(call brief,PROBE) $(foreach name,CC CPPFLAGS CFLAGS LDFLAGS PKG_CONFIG,$(name)=$(call quoted,$($(name)))) \
		$< $(@D)

$(BUILD)/%.o: %.c | $(PREPARED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/%.o: %.S | $(PREPARED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(GENERATED)/%.o: $(GENERATED)/%.c | $(PREPARED)
	$(COMPILE) -c -o $@ $<

# Thousands of one-line functions gain nothing from slow passes, debug data or sanitizers.
$(GENERATED)/wrappers.o $(GENERATED)/callers.o: FILE_CFLAGS := -O1 -g0 -fno-sanitize=all
$(BUILD)/base/arch/hash_avx2.o: FILE_CFLAGS := -O3 -mavx2
$(BUILD)/viewer/page/assets.o: $(wildcard viewer/page/*.js viewer/page/*.css viewer/page/*.html)
$(addprefix $(BUILD)/proto/file/,planes.o chunk.o repeats.o): FILE_CFLAGS := -O3
# The bounds of errors count on each operation being rounded by itself.
$(BUILD)/shader/interpreter/%.o: FILE_CFLAGS := -ffp-contract=off -fno-trapping-math -fno-math-errno \
	$(if $(filter -O2,$(CFLAGS)),-O3)
$(BUILD)/triage/export/helpers.o: triage/export/helpers.c.in
# A sanitizer's own start-up calls dlsym and sigaction, before instrumented code can run.
$(addprefix $(BUILD)/shim/,hook/dlsym.o hook/libc.o entry/handlers.o): FILE_CFLAGS := -fno-sanitize=all

DESCRIPTIONS := $(sort $(wildcard proto/api/*.api))
GENERATE = $(PYTHON) -B proto/api/generator/generate.py --registry $(KHRONOS_REGISTRY) \
	--include $(KHRONOS_INCLUDE) --digests proto/api/digests.txt --output $(GENERATED) $(DESCRIPTIONS)

# After a change to the descriptions. The diff of the digests names each function that it affects.
.PHONY: digests
digests:
	@mkdir -p $(GENERATED)
	$(GENERATE) --update

# The generator leaves unchanged files alone, so a stamp says when it last ran.
$(GENERATED)/stamp: $(wildcard proto/api/generator/*.py) $(DESCRIPTIONS) proto/api/digests.txt
	@mkdir -p $(@D)
	$(call brief,GEN) $(GENERATE)
	@touch $@
$(GENERATED)/identifiers.h $(GENERATED)/wrappers.c $(TABLE_SOURCES): $(GENERATED)/stamp ;

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: proto/schema/%.proto
	@mkdir -p $(@D)
	$(call brief,PROTOC) $(PROTOC) --proto_path=proto/schema --c_out=$(@D) $<
.SECONDARY: $(SCHEMA_SOURCES) $(GENERATED_HEADERS)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(MAIN_OBJECTS) $(foreach layer,$(LAYERS),$(call objects_of,$(layer))))
include packaging/setup.mk packaging/install.mk
-include tests/tests.mk
