# Each check of each file leaves a stamp, such as $(BUILD)/lint/shim/memory/watch.c.tidy.

LINT := $(BUILD)/lint
sources_like = $(sort $(shell find $(LAYERS) packaging tests -name '$(1)'))
C_FILES := $(call sources_like,*.[ch])
PYTHON_FILES := $(call sources_like,*.py)
TYPED_FILES := $(filter-out tests/%,$(PYTHON_FILES))

.PHONY: lint lint-layout sanitize
lint: lint-layout $(LINT)/python.style $(LINT)/python.types $(LINT)/page \
	$(C_FILES:%=$(LINT)/%.format) $(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(C_FILES)))

lint-layout: $(GENERATED_HEADERS)
	@$(PYTHON) -B tests/check_layout.py . $(GENERATED)

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D)
	@clang-format --dry-run --Werror $<
	@touch $@

TIDY_FLAGS = $(PROJECT_CPPFLAGS) -std=gnu11 $(WARNINGS) -fno-caret-diagnostics
$(LINT)/%.tidy: % .clang-tidy tests/.clang-tidy | $(PREPARED)
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_CPPFLAGS) -MM -MP -MT $@ -MF $@.d $<
	$(call brief,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS)
	@touch $@
-include $(C_FILES:%=$(LINT)/%.tidy.d)

$(LINT)/python.style: $(PYTHON_FILES) .flake8
	@mkdir -p $(@D)
	black --quiet --check --diff --line-length 100 $(PYTHON_FILES)
	flake8 $(PYTHON_FILES)
	@touch $@

$(LINT)/python.types: $(TYPED_FILES)
	@mkdir -p $(@D)
	mypy --strict --cache-dir $(LINT)/mypy $^
	@touch $@

# A Node.js that is not Debian's does not look where Debian keeps eslint's modules.
$(LINT)/page: $(wildcard viewer/page/*.[jt]s) viewer/page/tsconfig.json viewer/page/.eslintrc.yml
	@mkdir -p $(@D)
	NODE_PATH=/usr/share/nodejs eslint --format unix viewer/page
	tsc --project viewer/page
	@touch $@

# The whole suite again, with the command, the shim and the unit tests under ASan and UBSan.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
sanitize:
	SANITIZER_RUNTIME=$$($(CC) -print-file-name=libasan.so) \
		$(MAKE) --no-print-directory BUILD=$(BUILD)-sanitize CFLAGS='-O1 -g $(SANITIZERS)' test
