# Included by the top Makefile: the tests' programs, and the linters.

UNIT_SOURCES := $(wildcard selftests/*/test_*.c selftests/*/*/test_*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/tools/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/fuzz/*.c))
BPF_SOURCES := $(wildcard bpf/*.bpf.c selftests/bpf/*.bpf.c)
TEST_BPF := $(patsubst %.c,$(BPF_BUILD)/%.o,$(filter selftests/%,$(BPF_SOURCES)))
TEST_CLIENTS := $(addprefix build/selftests/clients/,glibc musl c-ares)
C_SOURCES := $(SOURCES) $(UNIT_SOURCES) $(wildcard $(addprefix selftests/,tools/*.c clients/*.c fuzz/*.c))
C_FILES := $(C_SOURCES) $(BPF_SOURCES) $(shell find headers bpf userspace selftests -name '*.h')
SHELL_FILES := .ci/run manifests/libvirt-hook manifests/completion.bash \
	$(wildcard scripts/* selftests/*/*.sh selftests/*/*/*.sh manifests/debian/p*)

.PHONY: fuzzers test-programs bench-programs lint-format lint-scripts lint-layers lint-tidy \
	lint-javascript

bench-programs: all $(TEST_TOOLS) $(TEST_BPF)
test-programs: bench-programs $(UNIT_TESTS) $(if $(CROSS),,$(TEST_CLIENTS))

-include $(UNIT_TESTS:=.d)
$(UNIT_TESTS) $(TEST_TOOLS): %: %.o $(BUILD)/libwiredns.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(if $(filter $@,$(UNIT_TESTS)),-lcmocka)

# The sanitizers intercept the XDR functions that libvirt calls, and look for them only at the start.
ifdef SANITIZE
LIBRARIES += -Wl,--no-as-needed -l:libtirpc.so.3
endif

# With FUZZ=1.
fuzzers: all $(FUZZERS)
$(FUZZERS): %: %.o $(filter-out %/main.o,$(DAEMON) $(CLI)) $(BUILD)/libwiredns.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka
$(BUILD)/selftests/fuzz/kubeconfig: LIBRARIES += -Wl,--wrap=file_read

build/selftests/clients/glibc build/selftests/clients/musl: selftests/clients/getaddrinfo.c
build/selftests/clients/c-ares: selftests/clients/cares.c
$(TEST_CLIENTS):
	mkdir -p $(@D)
	$(if $(filter %/musl,$@),musl-gcc -static,$(CC)) -D_GNU_SOURCE $(WARNINGS) -o $@ $^ \
		$(if $(filter %/c-ares,$@),-lcares)

lint: lint-format lint-scripts lint-layers lint-javascript lint-tidy

lint-tidy: $(addprefix tidy/,$(C_SOURCES)) $(addprefix tidy-bpf/,$(BPF_SOURCES))

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-layers: $(OBJECTS)
	scripts/check-layers $(BUILD)

lint-scripts:
	shellcheck --external-sources $(SHELL_FILES)
	flake8 selftests manifests $(PLUGIN)
	MYPYPATH=selftests mypy --strict --follow-imports skip --explicit-package-bases \
		--cache-dir build/mypy selftests/bench manifests/values_schema.py $(PLUGIN)

# npm installs them into the cache, once for each version of the lock file.
JS_LINTERS = $(CACHE)/javascript-$(shell sha256sum selftests/javascript/package-lock.json | cut -c-12)

$(JS_LINTERS)/installed:
	install -D -m 644 -t $(@D) selftests/javascript/package*.json
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
	touch $@

lint-javascript: $(JS_LINTERS)/installed
	NODE_PATH=$(<D)/node_modules $(<D)/node_modules/.bin/eslint --max-warnings 0 \
		--config selftests/javascript/eslint.config.cjs userspace selftests
	$(<D)/node_modules/.bin/tsc --checkJs --strict --project selftests/javascript

# How far the analyzer follows one function. Its own default, 225000, takes four times as long.
ANALYZER_NODES ?= 40000
# The pipe drops the count of warnings in system headers.
TIDY = bash -o pipefail -c 'clang-tidy --quiet "$$@" 2>&1 | sed "/ warnings\? generated\.$$/d"' --

tidy/%: $(SKELETON)
	$(TIDY) $* -- $(SOURCE_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

tidy-bpf/%:
	$(TIDY) --checks=-performance-no-int-to-ptr $* -- $(BPF_FLAGS)

format:
	clang-format -i $(C_FILES)
