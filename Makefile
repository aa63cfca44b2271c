# A thin front for CMake. docs/contributing.md describes the targets.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
SOAK_SECONDS ?= 1800

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2)
compile = cmake --build $(1) -j $(JOBS)
run_tests = ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error

# The headers of LLVM, Abseil and Protobuf poison memory that those libraries'
# own code, which is not instrumented, then hands out again.
unpoisoned = ASAN_OPTIONS=allow_user_poisoning=0

# $(call sanitize,NAME,SANITIZERS,FOLDERS)
define sanitize
$(call configure,$(BUILD)/$(1),-DSLUICE_SANITIZE=$(2) -DSLUICE_FOLDERS="$(3)" \
  -DSLUICE_PLAIN_BUILD=$(abspath $(BUILD)))
$(call compile,$(BUILD)/$(1)) --target sluice_tests
$(unpoisoned) $(call run_tests,$(BUILD)/$(1))
endef

.PHONY: all install package demo test bench fuzz soak aarch64 neon lint clean
.NOTPARALLEL:

all:
	@tools/setup/packages.sh check build
	$(call configure,$(BUILD),-DSLUICE_TESTS=OFF)
	$(call compile,$(BUILD)) --target sluice_product

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

package:
	@tools/setup/packages.sh install build onnx daemon mpi package
	@$(MAKE) --no-print-directory all
	cd $(BUILD) && cpack

demo:
	@tools/setup/packages.sh install build onnx daemon mpi examples
	@$(MAKE) --no-print-directory all
	$(BUILD)/bin/sluice verify examples/fashion_mlp.c -lz
	@echo "Now an emulated card, a DPDK process on this machine, dispatches the tasks."
	$(BUILD)/bin/sluice verify --nic offload --stats $(BUILD)/demo.json examples/transformer.c -- 5
	@sed -n '/"card"/,/}/s/.*"tasks": \([0-9]*\).*/The emulated card dispatched \1 tasks./p' $(BUILD)/demo.json

test:
	@tools/setup/packages.sh install build onnx daemon mpi examples test
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD))
	$(call run_tests,$(BUILD))
	$(call sanitize,asan,address$(comma)undefined,analyzer;placement;nic;runtime;tools)
	$(call sanitize,tsan,thread,placement;nic;runtime)

bench:
	@tools/setup/packages.sh install build onnx daemon mpi examples bench
	@$(MAKE) --no-print-directory all
	$(call compile,$(BUILD)) --target sluice_bench
	$(BUILD)/bench/bench --json $(BUILD)/bench/results.json \
	  --chart $(BUILD)/bench/speed.svg $(BENCH_FLAGS)

fuzz:
	@tools/setup/packages.sh install build daemon test fuzz
	$(call configure,$(BUILD)/fuzz,-DCMAKE_CXX_COMPILER=clang++-19 \
	  -DCMAKE_C_COMPILER=clang-19 -DSLUICE_SANITIZE=address$(comma)undefined$(comma)fuzzer-no-link)
	$(call compile,$(BUILD)/fuzz) --target fuzz_daemon fuzz_parsers fuzz_readers
	mkdir -p $(BUILD)/fuzz/corpus $(BUILD)/fuzz/daemon_corpus $(BUILD)/fuzz/files
	cd $(BUILD)/fuzz && bin/fuzz_readers -max_total_time=$(FUZZ_SECONDS) files $(CURDIR)/tests/tools/samples
	cd $(BUILD)/fuzz && bin/fuzz_parsers -max_total_time=$(FUZZ_SECONDS) -use_value_profile=1 corpus
	cd $(BUILD)/fuzz && bin/fuzz_daemon -max_total_time=$(FUZZ_SECONDS) -use_value_profile=1 \
	  daemon_corpus $(CURDIR)/tests/runtime/daemon/samples

soak:
	@tools/setup/packages.sh install build daemon test
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD)) --target daemon_test
	SOAK_SECONDS=$(SOAK_SECONDS) $(BUILD)/tests/daemon_test --gtest_filter='Soak.*'

aarch64:
	@tools/setup/packages.sh install build aarch64
	tools/setup/sysroot.sh $(BUILD)/aarch64/sysroot
	$(call configure,$(BUILD)/aarch64,-DSLUICE_FOLDERS="nic;tools/nic" \
	  --toolchain cmake/aarch64.cmake -DSLUICE_SYSROOT=$(abspath $(BUILD))/aarch64/sysroot)
	$(call compile,$(BUILD)/aarch64)
	$(call run_tests,$(BUILD)/aarch64)

NEON_TEST ?= 0 100
neon:
	@tools/setup/packages.sh install build onnx daemon mpi examples test bench aarch64
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD))
	tests/differential/arm_cc.sh --runtime $(BUILD)/neon
	ARM_RUNTIME=$(abspath $(BUILD))/neon SLUICE_CC=$(CURDIR)/tests/differential/arm_cc.sh \
	  $(BUILD)/tests/differential_test --qemu $(NEON_TEST)

lint:
	@tools/setup/packages.sh install build onnx daemon mpi examples test bench lint
	$(call configure,$(BUILD),-DSLUICE_TESTS=ON)
	$(call compile,$(BUILD))
	JOBS=$(JOBS) tools/setup/lint.sh $(BUILD)

clean:
	rm -rf $(BUILD)

comma := ,
