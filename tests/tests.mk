# Tests and linters. The Makefile includes this.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
C_FILES := $(wildcard $(MODULES:=/*.[ch]) tests/*/*.[ch])
PYTHON_FILES := $(wildcard bench/*.py tests/*/*.py)
SHELL_FILES := .ci/run docs/demo packaging/install-packages
SANITIZED := BUILD=$(BUILD)/sanitized FORTIFY= \
	CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'

.PHONY: test test-sanitized test-programs test-unit test-e2e lint lint-style lint-gcc

test:
	@packaging/install-packages build test
	@$(MAKE) -s $(JOBS) test-programs
	@$(MAKE) -s test-unit test-e2e

test-sanitized:
	@$(MAKE) -s test $(SANITIZED)

test-programs: all $(BUILD)/unit-tests $(BUILD)/cordon-sabotaged

test-unit: $(BUILD)/unit-tests
	$<

# ONLY='words' picks tests by name.
test-e2e: all $(BUILD)/cordon-sabotaged
	CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -rs -p no:cacheprovider tests/e2e \
		$(if $(ONLY),-k '$(ONLY)')

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(PARTS) $(BUILD)/seccomp/rules.o
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs cmocka libseccomp)

# The same objects as cordon, with the linker sending some calls through sabotage.c.
WRAPPED = $(shell sed -n 's/^WRAP.[^,]*, \([a-z0-9_]*\).*/\1/p' tests/e2e/sabotage.c)
$(BUILD)/cordon-sabotaged: $(OBJECTS) $(BUILD)/tests/e2e/sabotage.o
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(LIBS) $(WRAPPED:%=-Wl,--wrap=%) \
		$(shell $(PKG_CONFIG) --libs libseccomp)

lint:
	@packaging/install-packages build test lint
	@$(MAKE) -s $(JOBS) lint-style $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
	@$(MAKE) -s $(JOBS) lint-gcc BUILD=$(BUILD)/analyzed CFLAGS='-O2 -Werror -fanalyzer'

lint-style:
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(PYTHON) -m mypy --strict --cache-dir=/dev/null bench
	shellcheck $(SHELL_FILES)

tidy/%: $(GENERATED)
	clang-tidy --quiet $* -- $(LANGUAGE) $(INCLUDES) $(WARNINGS) -fno-caret-diagnostics

lint-gcc: $(OBJECTS) $(FILTER_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/probes/standalone.o

-include $(UNIT_OBJECTS:.o=.d) $(BUILD)/tests/e2e/sabotage.d $(BUILD)/seccomp/rules.d
