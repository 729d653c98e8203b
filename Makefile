# A thin front for Meson. CONTRIBUTING.md says what each target is for.
PREFIX ?= /usr/local
DESTDIR ?=
PYTHON ?= /usr/bin/python3
WERROR ?= false
PYTEST_ARGS ?=
ROWS ?=
FUZZERS ?=
FUZZ_SECONDS ?= 600
SOAK_SECONDS ?= 600
SOAK_SEED ?=
ARCHES ?=
QUICK ?=

PYTEST = $(PYTHON) -m pytest -n auto $(PYTEST_ARGS)

# $(call build,FOLDER,MESON OPTIONS)
build = { test -f $1/build.ninja || meson setup $1 $2; } && \
	meson configure $1 -Dwerror=$(WERROR) && ninja -C $1

# A folder as one word of the shell. Only bash expands the ~ of PREFIX=~/.local by itself.
absolute = "$$(realpath -ms "$$(printf %s '$1' | sed "s|^~/|$$HOME/|")")"

.NOTPARALLEL:
.PHONY: all sanitized demo test test-sanitized cross fuzz soak lint format bench screenshot abi packages install clean

all: needs-build
	@$(call build,build)

demo: all
	@cd build && ../examples/demo/run

# With clang, so that both compilers see all of the code.
sanitized: needs-test
	@export CC=clang; $(call build,build-sanitized,-Db_sanitize=address$(comma)undefined \
		-Db_lundef=false -Doptimization=1 -Dc_args=-fno-sanitize-recover=all)

test: needs-test all sanitized
	meson test -C build --print-errorlogs
	meson test -C build-sanitized --print-errorlogs
	$(PYTEST)

test-sanitized: needs-test all sanitized
	TRAZA_COMMAND=build-sanitized/src/cli/traza $(PYTEST)

cross: needs-test all
	@PYTHON=$(PYTHON) WERROR=$(WERROR) scripts/cross $(if $(QUICK),--quick) $(ARCHES)

fuzz: needs-fuzz
	@export CC=clang; $(call build,build-fuzz,-Dfuzzers=true -Db_sanitize=address$(comma)undefined \
		-Db_lundef=false -Doptimization=1 -Dunit_tests=disabled \
		-Dc_args="-fsanitize=fuzzer-no-link -fno-sanitize-recover=all")
	@PYTHON=$(PYTHON) scripts/fuzz $(FUZZ_SECONDS) $(FUZZERS)

soak: needs-test all
	$(PYTHON) tests/soak.py $(SOAK_SECONDS) $(SOAK_SEED)

lint: needs-lint all
	@PYTHON=$(PYTHON) scripts/lint

format: needs-lint
	@scripts/lint format

bench: needs-bench all
	@set -f; $(PYTHON) -m bench $(ROWS)

abi: needs-test all
	scripts/abi renew

packages: needs-test needs-packages all
	$(PYTHON) -m pytest -v tests/packages.py $(PYTEST_ARGS)

screenshot: needs-screenshot all
	$(PYTHON) -m web.screenshot

install: needs-build
	@$(call build,build-install,-Dunit_tests=disabled)
	meson configure build-install --prefix=$(call absolute,$(PREFIX))
	DESTDIR=$(if $(DESTDIR),$(call absolute,$(DESTDIR))) meson install -C build-install

clean:
	rm -rf build build-*/

needs-%:
	@PYTHON=$(PYTHON) scripts/install-packages $*

comma := ,
