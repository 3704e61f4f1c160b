# A thin front to premake5.lua, which describes the build. docs/install.md lists the targets and variables.

VARIANT ?= release
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
LUA_INCDIR ?= /usr/include/lua5.4
LTO ?= $(if $(filter release,$(VARIANT)),$(shell $(CC) -v 2>&1 | grep -c '^gcc version'),0)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
LUA_MODDIR ?= $(PREFIX)/share/lua/5.4
LUA_CMODDIR ?= $(PREFIX)/lib/lua/5.4

SHELL := bash
.SHELLFLAGS := -eo pipefail -c
MAKEFLAGS += --no-print-directory
# Variables from the command line reach Premake's makefiles through the environment, so that those add to CFLAGS.
MAKEOVERRIDES :=
.NOTPARALLEL:
.SILENT:

ifeq ($(VARIANT),fuzz)
  override CC := clang-22
  export CC
endif

out := build$(if $(filter release,$(VARIANT)),,/$(VARIANT))
premake = $(if $(shell command -v premake5),premake5,premake4 --file=premake5.lua)
premake_options = --variant=$(VARIANT) --lua-include='$(LUA_INCDIR)' $(if $(filter 1,$(LTO)),--lto)
parallel = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
build = $(MAKE) $(parallel) -C $(out)/make $(1) | .ci/progress $(VARIANT)
# The stock interpreter cannot load a sanitized module, so the command needs its own.
interpreter = $(if $(filter %san,$(VARIANT)),spec_support_runner_host)
version = $(shell sed -n 's/.*ALBEDO_VERSION "\(.*\)"/\1/p' core/include/albedo.h)
soname = libalbedo.so.$(basename $(version))
refresh_libraries = if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH=$$PATH:/sbin ldconfig; fi

.PHONY: all products makefiles demo test test-aarch64 spec fuzz lint format bench soak coverage install-lua install uninstall clean

all: needs-build makefiles
	$(call build,all)

# What a user installs, without the tests and examples.
products: needs-build makefiles
	$(call build,libalbedo module_core module_terminal module_gc_log_reader $(interpreter))

makefiles:
	CC='$(CC)' .ci/configure $(out) $(premake) $(premake_options) gmake

needs-%:
	.ci/packages $*

demo: needs-demo products
	$(out)/albedo examples/demo.lua

test: needs-test
	for variant in release asan tsan fuzz; do $(MAKE) VARIANT=$$variant; done
	spec/support/runner.sh

test-aarch64: needs-aarch64
	spec/aarch64.sh

spec: needs-test all
	spec/support/runner.sh --only $(out) $(SPEC)

fuzz: needs-test
	$(MAKE) VARIANT=fuzz
	for parser in header member type path class_file gc_log; do \
	  echo "Fuzzing the $$parser parser for $(FUZZ_SECONDS) s"; \
	  spec/fuzz/run.sh $$parser build/fuzz/corpus/$$parser -max_total_time=$(FUZZ_SECONDS); \
	done

lint format: needs-lint
	LUA_INCDIR='$(LUA_INCDIR)' .ci/lint --$@ $(FILES)

bench: needs-bench all
	ALBEDO_BUILD=$(out) $(out)/albedo bench/run.lua $(ARGS)

soak: needs-soak all
	$(out)/albedo bench/soak.lua $(ARGS)

# Unoptimised frames are larger, and the specs of deep recursion must still fit the stack.
coverage: needs-coverage
	$(MAKE) VARIANT=fuzz
	$(MAKE) VARIANT=coverage
	find build/coverage -name '*.gcda' -delete
	ulimit -s $$((32 << 10)); status=0; spec/support/runner.sh --only build/coverage || status=$$?; \
	gcovr --root . --filter core/ --sort-uncovered --html-details build/coverage/index.html --txt - build/coverage; \
	exit $$status

# What the rock holds. LuaRocks gives the three directories.
install-lua: products
	install -D -m 755 $(out)/albedo "$(DESTDIR)$(BINDIR)/albedo"
	install -D -m 755 -t "$(DESTDIR)$(LUA_CMODDIR)/albedo" $(out)/lua/albedo/*.so
	cd lua && find albedo -type f -exec install -D -m 644 {} "$(DESTDIR)$(LUA_MODDIR)/{}" ';'

install: install-lua
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" core/include/*.h
	install -D -m 755 $(out)/lib/libalbedo.so "$(DESTDIR)$(LIBDIR)/libalbedo.so.$(version)"
	ln -sf libalbedo.so.$(version) "$(DESTDIR)$(LIBDIR)/$(soname)"
	ln -sf $(soname) "$(DESTDIR)$(LIBDIR)/libalbedo.so"
	{ printf '%s=%s\n' prefix "$(PREFIX)" libdir "$(LIBDIR)" includedir "$(INCLUDEDIR)" version $(version) \
	  | sed 's/[ #]/\\&/g'; cat core/albedo.pc.in; } \
	  | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/albedo.pc"
	$(refresh_libraries)
	echo "Installed Albedo $(version) in $(DESTDIR)$(PREFIX)"

uninstall:
	rm -rf "$(DESTDIR)$(LUA_CMODDIR)/albedo" "$(DESTDIR)$(LUA_MODDIR)/albedo"
	rm -f "$(DESTDIR)$(BINDIR)/albedo" "$(DESTDIR)$(LIBDIR)"/{libalbedo.so*,pkgconfig/albedo.pc} \
	  $(foreach header,$(notdir $(wildcard core/include/*.h)),"$(DESTDIR)$(INCLUDEDIR)/$(header)")
	$(refresh_libraries)

clean:
	rm -rf build
