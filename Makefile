# make            build/wirednsd and build/wirednsctl
# make test       the linters and the quick tests; installs what they need
# make bench      wiredns against its peers, and its programs alone; installs what it needs
# make install | uninstall    under PREFIX, /usr/local; with SYSCONFDIR and DESTDIR
# make lint | format | clean
#
# SANITIZE=1 builds with ASan and UBSan, in build/sanitize; FUZZ=1 for libFuzzer, in build/fuzz.
# SANITIZE=thread builds with TSan, in build/tsan.
# ARCH=arm64 or ARCH=amd64 on the other kind of machine cross-builds, in build/ARCH.

NATIVE := $(shell uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
# Not from the environment, where other tools leave an ARCH of their own.
ARCH := $(NATIVE)
CROSS := $(filter-out $(NATIVE),$(ARCH))
TSAN := $(filter thread,$(SANITIZE))
BUILD := build$(CROSS:%=/%)$(if $(FUZZ),/fuzz,$(if $(TSAN),/tsan,$(if $(SANITIZE),/sanitize)))
# BPF is the same on both.
BPF_BUILD := build/bpf
CACHE := $(or $(WIREDNS_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wiredns)

PREFIX ?= /usr/local
SYSCONFDIR ?= /etc

CLANG ?= clang
LLVM_STRIP ?= llvm-strip
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
PACKAGES := libbpf libxdp json-c libevent_core libevent_extra yaml-0.1 libmnl libcurl \
	libcrypto libssl libevent_openssl libpcre2-8

ifdef CROSS
TRIPLET := $(patsubst amd64,x86_64,$(ARCH:arm64=aarch64))-linux-gnu
SYSROOT ?= $(CACHE)/sysroot-$(ARCH)
CC := $(TRIPLET)-gcc --sysroot=$(SYSROOT)
AR := $(TRIPLET)-ar
PKG_CONFIG := env -u PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig $(PKG_CONFIG)
ifeq ($(filter amd64 arm64,$(ARCH)),)
$(error ARCH is amd64 or arm64)
else ifeq ($(and $(wildcard $(SYSROOT)),$(shell command -v $(firstword $(CC)))),)
$(error first run: scripts/install-deps cross && scripts/fetch-packages sysroot-$(ARCH))
endif
endif

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral \
	-Wstrict-prototypes -Wundef
# Line tables are all that a sanitizer's report needs, and are quicker to build.
SANITIZERS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
ifdef FUZZ
override CC := $(CLANG)
override CFLAGS := $(SANITIZERS) -fsanitize=fuzzer-no-link
else ifdef TSAN
CFLAGS ?= -O1 -g1 -fsanitize=thread
else ifdef SANITIZE
CFLAGS ?= $(SANITIZERS)
else
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
endif
MACHINE := $(shell $(CC) -dumpmachine)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter x86_64-%,$(MACHINE)),-fcf-protection) \
	$(if $(filter aarch64-%,$(MACHINE)),-mbranch-protection=standard)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -pthread -I. -Iuserspace -isystem $(BPF_BUILD) $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES)))
LIBRARIES = -pthread -pie -Wl,-z,relro,-z,now,-z,noexecstack -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES))

BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fno-strict-aliasing -I. $(WARNINGS) \
	$(addprefix -idirafter ,$(wildcard /usr/include/$(shell uname -m)-linux-*))

SOURCES := $(sort $(shell find userspace -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
DAEMON := $(filter $(BUILD)/userspace/cmd/wirednsd/%,$(OBJECTS))
CLI := $(filter $(BUILD)/userspace/cmd/wirednsctl/%,$(OBJECTS))
LIBRARY := $(filter-out $(DAEMON) $(CLI),$(OBJECTS))
SKELETON := $(BPF_BUILD)/wiredns.skel.h
CONSOLE := userspace/admin/console
CONSOLE_FILES := $(sort $(patsubst $(CONSOLE)/%,%, \
	$(wildcard $(addprefix $(CONSOLE)/,*.html *.svg *.js */*.js */*.css))))

ifndef V
.SILENT:
endif
.DELETE_ON_ERROR:
.PHONY: all install uninstall test bench lint format clean

all: $(BUILD)/wirednsd $(BUILD)/wirednsctl

$(BUILD)/wirednsd: $(DAEMON) $(BUILD)/libwiredns.a
$(BUILD)/wirednsctl: $(CLI) $(BUILD)/libwiredns.a
$(BUILD)/wirednsd $(BUILD)/wirednsctl:
	echo "  LINK  $@"
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/libwiredns.a: $(LIBRARY)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile
	mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/userspace/datapath/attach/programs.o: $(SKELETON)
$(BUILD)/userspace/lib/control/words.o: userspace/lib/control/words.json

# The folders are prerequisites too, since a file may have gone from one.
$(BUILD)/userspace/admin/console_files.o: $(addprefix $(CONSOLE)/,$(CONSOLE_FILES) $(dir $(CONSOLE_FILES)))
$(BUILD)/userspace/admin/console_files.o tidy/userspace/admin/console_files.c: \
	private SOURCE_FLAGS += -DCONSOLE_FILES='$(CONSOLE_FILES:%=",%")'

$(BPF_BUILD)/%.bpf.o: %.bpf.c Makefile
	mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

$(SKELETON): $(BPF_BUILD)/bpf/wiredns.bpf.o
	$(BPFTOOL) gen skeleton $< name wiredns_bpf >$@

$(BUILD)/%.8: $(BUILD)/%
	$< --man >$@

ROOT = $(DESTDIR)$(PREFIX)
CONFIG = $(DESTDIR)$(SYSCONFDIR)/wiredns
PROGRAMS := wirednsd wirednsctl
PLUGIN := userspace/cmd/kubectl-wiredns
WITH_PATHS = sed 's|/usr/local/bin|$(PREFIX)/bin|; s|/etc/wiredns|$(SYSCONFDIR)/wiredns|'

install: all $(PROGRAMS:%=$(BUILD)/%.8)
	install -D -t "$(ROOT)/bin" $(PROGRAMS:%=$(BUILD)/%) $(PLUGIN)
	install -D -m 644 -t "$(ROOT)/share/man/man8" $(PROGRAMS:%=$(BUILD)/%.8)
	install -D -m 644 -t "$(ROOT)/share/man/man1" manifests/kubectl-wiredns.1
	install -D -m 644 manifests/completion.bash "$(ROOT)/share/bash-completion/completions/wirednsctl"
	ln -sf wirednsctl "$(ROOT)/share/bash-completion/completions/wirednsd"
	for page in docs/*/*; do install -D -m 644 $$page "$(ROOT)/share/doc/wiredns/$$page" || exit; done
	install -m 644 README.md "$(ROOT)/share/doc/wiredns"
	install -D -t "$(ROOT)/share/wiredns" manifests/libvirt-hook
	$(WITH_PATHS) manifests/wirednsd.service | \
		install -D -m 644 /dev/stdin "$(ROOT)/lib/systemd/system/wirednsd.service"
	install -d "$(CONFIG)/records"
	[ -e "$(CONFIG)/wirednsd.conf" ] || \
		$(WITH_PATHS) manifests/wirednsd.conf | install -m 644 /dev/stdin "$(CONFIG)/wirednsd.conf"

# The configuration and the state stay.
uninstall:
	cd "$(ROOT)" && rm -rf $(PROGRAMS:%=bin/%) $(PROGRAMS:%=share/man/man8/%.8) share/wiredns \
		$(PROGRAMS:%=share/bash-completion/completions/%) share/doc/wiredns \
		bin/kubectl-wiredns share/man/man1/kubectl-wiredns.1 lib/systemd/system/wirednsd.service

test:
	scripts/test

bench:
	scripts/bench
	scripts/bench getaddrinfo
	scripts/bench program

clean:
	rm -rf build

include selftests/Makefile

-include $(wildcard $(OBJECTS:.o=.d) $(BUILD)/selftests/*/*.d $(BPF_BUILD)/*/*.d \
	$(BPF_BUILD)/*/*/*.d)
