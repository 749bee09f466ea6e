# Tests and linters. The Makefile includes this.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
# The broker without its sockets.
EXCHANGE_OBJECTS := $(patsubst %,$(BUILD)/helpers/broker/%.o,buffer substitution exchange message protocol request response) \
	$(LLHTTP_OBJECTS)
C_FILES := $(wildcard $(MODULES:=/*.[ch]) helpers/broker/*.[ch] helpers/unpack/*.[ch] tests/*/*.[ch] packaging/*.c)
SOURCE_FILES := $(filter-out tests/% packaging/%,$(C_FILES))
PYTHON_FILES := $(wildcard ci/*.py tests/*/*.py)
SHELL_FILES := .ci/run docs/demo packaging/check-includes packaging/install-packages packaging/install-gits tests/vm/boot tests/vm/make-guest \
	$(wildcard tests/vm/checks/*) $(filter-out %.ini,$(wildcard packaging/recipes/*))
SHELL_FILES += packaging/templates/complete packaging/templates/cordon.bash debian/postinst debian/postrm \
	tests/package/make-root tests/package/enter
SHELL_FILES += ci/common.sh ci/github-step ci/gitlab-executor
SANITIZED := BUILD=$(BUILD)/sanitized FORTIFY= \
	CFLAGS='-O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=DEBIAN_MIRROR,VM_SOURCES)
# Exported, so that the sanitized run, which has another BUILD, uses the same.
export CORDON_TEST_GITS ?= $(abspath $(BUILD))/gits
export CORDON_TEST_CLIENTS ?= $(abspath $(BUILD))/clients
export CORDON_RELEASED ?= $(abspath $(BUILD))/released
SABOTAGED := $(patsubst %,$(BUILD)/%-sabotaged,cordon-proxy cordon-resolver cordon-walls cordon)
RELEASED_COMMIT := cfb3437

.PHONY: test test-crashes test-losses test-vm test-agents test-sanitized test-programs test-unit test-e2e fuzz lint lint-style lint-gcc lint-action

test:
	@packaging/install-packages build test
	@packaging/install-gits $(CORDON_TEST_GITS)
	@$(MAKE) -s $(JOBS) test-programs $(CORDON_RELEASED)/build/cordon $(CORDON_TEST_CLIENTS)/installed
	@$(MAKE) -s test-unit test-e2e

# Both this and the plain run are thinned out unless EVERY=1 is given (see conftest.py).
test-sanitized:
	@SANITIZED_RUN=1 $(MAKE) -s test $(SANITIZED)

test-programs: all $(BUILD)/unit-tests $(SABOTAGED)

# For the test of what that release stored, which skips in a copy that has no history.
$(CORDON_RELEASED)/build/cordon:
	if git cat-file -e $(RELEASED_COMMIT) 2>/dev/null; then \
		mkdir -p $(CORDON_RELEASED) && git archive $(RELEASED_COMMIT) | tar -x -C $(CORDON_RELEASED) && \
		$(MAKE) -s -C $(CORDON_RELEASED) BUILD=build CFLAGS=-O0 FORTIFY= build/cordon; fi

# Real clients of Docker's command line.
$(CORDON_TEST_CLIENTS)/installed: tests/e2e/docker_clients/package.json
	mkdir -p $(@D) && cp $< $(@D) && cd $(@D) && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

test-unit: $(BUILD)/unit-tests
	$<

PYTEST = CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -rs -p no:cacheprovider tests/e2e

# ONLY='words' picks tests by name. Without it they run in three parts at once, as they often wait.
test-e2e: all $(SABOTAGED)
	$(if $(ONLY),$(PYTEST) -k '$(ONLY)',$(MAKE) -s -k -j3 --output-sync third/0 third/1 third/2)

third/%:
	THIRD=$* $(PYTEST)

# KERNELS=6.1 picks a kernel, and ONLY='words' the checks that have one of them in their name.
KERNELS ?= 6.1 6.12

test-vm:
	@packaging/install-packages build vm
	@$(MAKE) -s $(JOBS) all $(BUILD)/vm/disk
	@$(MAKE) -s -k $(JOBS) --output-sync $(KERNELS:%=vm/%)

vm/%:
	ONLY='$(ONLY)' tests/vm/boot $(BUILD) $*

$(BUILD)/vm/disk: tests/vm/make-guest
	@mkdir -p $(BUILD) && echo 'Building the guest, which takes root and a few minutes'
	$(AS_ROOT) $< $(@D)

# The packages, built from the last commit and tried in Debian systems that are kept for the next time.
ROOTS := $(addprefix $(BUILD)/roots/,bare bookworm trixie builder)
WORKSTATION := --include=git,apparmor,systemd,man-db,bash-completion,zsh,fish

.PHONY: test-package
test-package:
	@packaging/install-packages build deb package
	@$(MAKE) -s $(JOBS) deb $(ROOTS)
	$(AS_ROOT) env CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -p no:cacheprovider \
		tests/package -k '$(ONLY)'

$(BUILD)/roots/bare: tests/package/make-root
	$(AS_ROOT) $< $@ bookworm

$(BUILD)/roots/bookworm $(BUILD)/roots/trixie: tests/package/make-root
	$(AS_ROOT) $< $@ $(@F) $(WORKSTATION)

# It has what debian/control asks for to build for arm64, and little else.
$(BUILD)/roots/builder: tests/package/make-root debian/control
	$(AS_ROOT) $< $@ bookworm --architectures=amd64,arm64 --skip=check/qemu \
		--include=git,qemu-user,crossbuild-essential-arm64 --customize-hook='copy-in debian /tmp' \
		--customize-hook='chroot "$$1" apt-get build-dep -qq --no-install-recommends \
			--host-architecture=arm64 --build-profiles=cross /tmp/ >/dev/null'

# slurmd needs root, to run jobs as their users.
.PHONY: test-cluster
test-cluster:
	@packaging/install-packages build cluster
	@$(MAKE) -s $(JOBS) all $(SABOTAGED)
	$(AS_ROOT) env $(PYTEST)/on_slurm.py -k '$(ONLY)'

test-crashes: all $(SABOTAGED)
	EVERY=1 CRASHES=$(or $(CRASHES),1000) $(PYTEST) -s -k test_crashes

test-losses: all $(SABOTAGED)
	ROUNDS=$(or $(ROUNDS),2000) $(PYTEST) -s -k test_nothing_is_lost

test-agents: all
	@packaging/install-packages test
	CORDON_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -p no:cacheprovider tests/agents $(if $(ONLY),-k '$(ONLY)')

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/seccomp/rules.o $(BUILD)/helpers/filters.o $(EXCHANGE_OBJECTS) $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $^ $(BROKER_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

# The same objects, with the linker sending some calls through sabotage.c.
WRAPPED = $(shell sed -n 's/^WRAP.[^,]*, \([a-z0-9_]*\).*/\1/p' tests/e2e/sabotage.c)
$(BUILD)/cordon-sabotaged: $(BUILD)/cli/main.o
$(BUILD)/cordon-proxy-sabotaged: $(BUILD)/helpers/proxy/main.o
$(BUILD)/cordon-resolver-sabotaged: $(BUILD)/helpers/resolver/main.o
$(BUILD)/cordon-walls-sabotaged: $(BUILD)/launcher/main.o
$(SABOTAGED): $(BUILD)/tests/e2e/sabotage.o $(PARTS)
	$(call step,LINK,$@)$(LINK) -o $@ $(filter %.o,$^) $(PARTS) $(LIBS) $(WRAPPED:%=-Wl,--wrap=%)

# Each starts from its seeds with a fixed random seed. ONLY='policy audit' picks targets, and
# FUZZ=-max_total_time=600 looks longer.
FUZZ ?= -seed=1 -runs=$(if $(filter $*,dns hello http inspector rule),50000,2000)
FUZZERS := $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_WRAPPED = $(shell sed -n 's/^WRAP.[^,]*, \([a-z0-9_]*\).*/\1/p' tests/fuzz/*.c)
# Compiling takes most of the time, and twice as long with -O1.
FUZZ_CFLAGS := -O0 -gline-tables-only -D__SANITIZE_ADDRESS__ \
	-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

fuzz:
	@packaging/install-packages build fuzz
	@$(MAKE) -s $(JOBS) $(addprefix fuzz/,$(or $(ONLY),$(FUZZERS))) BUILD=$(BUILD)/fuzz CC=clang \
		FORTIFY= CFLAGS='$(FUZZ_CFLAGS)'

# One program holds every target.
$(BUILD)/fuzzer: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c)) $(EXCHANGE_OBJECTS) \
		$(filter-out %/main.o,$(UNPACKER_OBJECTS)) $(PARTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(FUZZ_WRAPPED:%=-Wl,--wrap=%) \
		$(shell $(PKG_CONFIG) --libs $(LIBRARIES) libarchive libcrypto $(HAS_LIBLLHTTP))

fuzz/%: $(BUILD)/fuzzer
	rm -rf $(BUILD)/runs/$* && mkdir -p $(BUILD)/runs/$*/corpus
	FUZZ_TARGET=$* TMPDIR=$(BUILD)/runs/$* $< -close_fd_mask=3 -timeout=60 $(FUZZ) \
		-artifact_prefix=$(BUILD)/runs/$*/ $(BUILD)/runs/$*/corpus tests/fuzz/seeds/$* \
		2>$(BUILD)/runs/$*/log || { tail -60 $(BUILD)/runs/$*/log; exit 1; }
	echo "$*: $$(tail -1 $(BUILD)/runs/$*/log)"

ANALYZED ?= $(BUILD)/analyzed

# Where the plain build has left its objects, they must not pass for analyzed.
lint:
	@packaging/install-packages build test lint
	@$(MAKE) -s $(JOBS) lint-style $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
	@$(MAKE) -s $(JOBS) $(if $(filter $(BUILD),$(ANALYZED)),-W Makefile) lint-gcc BUILD=$(ANALYZED) \
		CFLAGS='-O2 -g -Werror -fanalyzer'

lint-style:
	clang-format --dry-run --Werror $(C_FILES)
	packaging/check-includes $(SOURCE_FILES)
	$(PYTHON) -B tests/bench/size.py
	$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(PYTHON) -m mypy --strict --cache-dir=/dev/null tests/bench ci
	shellcheck $(SHELL_FILES)

# Not part of lint, as Debian has no actionlint. It checks an action by way of a project that uses it.
lint-action:
	rm -rf $(BUILD)/action && mkdir -p $(BUILD)/action/.git $(BUILD)/action/.github/workflows
	cp -R ci $(BUILD)/action && cp ci/workflow.yml $(BUILD)/action/.github/workflows
	cd $(BUILD)/action && actionlint

# How many states of one function clang's analyzer explores. Its own default, 225000, takes twice as long.
ANALYZER_NODES ?= 50000

tidy/%: $(GENERATED)
	clang-tidy --quiet $(if $(filter tests/%,$*),--checks='-clang-analyzer-*') $* -- $(LANGUAGE) $(INCLUDES) \
		$(WARNINGS) -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

lint-gcc: $(UNPACKER_OBJECTS) $(BUILD)/packaging/describe.o
lint-gcc: $(OBJECTS) $(BROKER_SOURCES:%.c=$(BUILD)/%.o) $(FILTER_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/cli/probe/standalone.o

-include $(UNIT_OBJECTS:.o=.d) $(BUILD)/tests/e2e/sabotage.d $(BUILD)/seccomp/rules.d $(BUILD)/helpers/filters.d
-include $(wildcard $(BUILD)/tests/fuzz/*.d)
