# A thin front for CMake. docs/contributing.md describes the targets.

BUILD ?= build
JOBS ?= $(shell nproc)

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2)
compile = cmake --build $(1) -j $(JOBS)
run_tests = ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error

# $(call sanitize,NAME,SANITIZERS)
define sanitize
$(call configure,$(BUILD)/$(1),-DSLUICE_FOLDERS="placement;nic;runtime" -DSLUICE_SANITIZE=$(2))
$(call compile,$(BUILD)/$(1))
$(call run_tests,$(BUILD)/$(1))
endef

.PHONY: all demo test bench lint clean
.NOTPARALLEL:

all:
	@tools/setup/packages.sh check build
	$(call configure,$(BUILD),-DSLUICE_TESTS=OFF)
	$(call compile,$(BUILD)) --target sluice_product

demo:
	@tools/setup/packages.sh install build onnx examples
	@$(MAKE) --no-print-directory all
	$(BUILD)/bin/sluice verify examples/fashion_mlp.c -lz

test:
	@tools/setup/packages.sh install build onnx examples test
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD))
	$(call run_tests,$(BUILD))
	$(call sanitize,asan,address$(comma)undefined)
	$(call sanitize,tsan,thread)

bench:
	@tools/setup/packages.sh install build onnx examples bench
	@$(MAKE) --no-print-directory all
	$(call compile,$(BUILD)) --target sluice_bench
	$(BUILD)/bench/bench --json $(BUILD)/bench/results.json \
	  --chart $(BUILD)/bench/speed.svg $(BENCH_FLAGS)

lint:
	@tools/setup/packages.sh install build onnx examples test bench lint
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD))
	JOBS=$(JOBS) tools/setup/lint.sh $(BUILD)

clean:
	rm -rf $(BUILD)

comma := ,
