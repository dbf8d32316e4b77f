# make            build/wirednsd and build/wirednsctl
# make test       the linters and every test; installs what they need
# make bench      wiredns against its peers, and its programs alone; installs what it needs
# make lint | format | clean
#
# SANITIZE=1 builds with ASan and UBSan, in build/sanitize.

BUILD := $(if $(SANITIZE),build/sanitize,build)
BPF_BUILD := build/bpf

CLANG ?= clang
LLVM_STRIP ?= llvm-strip
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
PACKAGES := libbpf libxdp ldns json-c libevent_core libevent_extra yaml-0.1 libmnl libcurl \
	libcrypto libssl libevent_openssl

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral \
	-Wstrict-prototypes -Wundef
ifdef SANITIZE
CFLAGS ?= -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
endif
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -pthread -I. -Iuserspace -isystem $(BPF_BUILD) $(WARNINGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES)))
LIBRARIES = -pthread -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES))

BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fno-strict-aliasing -I. $(WARNINGS) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

objects_of = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
DAEMON := $(call objects_of,userspace/daemon/*.c)
CLI := $(call objects_of,userspace/cli/*.c)
LIBRARY := $(filter-out $(DAEMON) $(CLI),$(call objects_of,userspace/*/*.c))
SKELETON := $(BPF_BUILD)/wiredns.skel.h

ifndef V
.SILENT:
endif
.DELETE_ON_ERROR:
.PHONY: all test bench lint format clean

all: $(BUILD)/wirednsd $(BUILD)/wirednsctl

$(BUILD)/wirednsd: $(DAEMON) $(BUILD)/libwiredns.a
$(BUILD)/wirednsctl: $(CLI) $(BUILD)/libwiredns.a
$(BUILD)/wirednsd $(BUILD)/wirednsctl:
	echo "  LINK  $@"
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/libwiredns.a: $(LIBRARY)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile
	mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/userspace/datapath/programs.o: $(SKELETON)
$(BUILD)/userspace/daemon/status_page.o: userspace/daemon/status.html

$(BPF_BUILD)/%.bpf.o: %.bpf.c Makefile
	mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

$(SKELETON): $(BPF_BUILD)/bpf/wiredns.bpf.o
	$(BPFTOOL) gen skeleton $< name wiredns_bpf >$@

test:
	scripts/test

bench:
	scripts/bench
	scripts/bench program

clean:
	rm -rf build

include selftests/Makefile

-include $(wildcard $(BUILD)/userspace/*/*.d $(BUILD)/selftests/*/*.d $(BPF_BUILD)/*/*.d \
	$(BPF_BUILD)/*/*/*.d)
