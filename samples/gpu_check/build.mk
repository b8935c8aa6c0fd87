GPU_CHECK_RESULT ?= gpu-check.txt
GPU_CHECK_PYTHONS = python3 $(wildcard $(CACHE)/torch/bin/python $(CACHE)/tensorflow/bin/python)

PRODUCTS += $(patsubst samples/%,$(BUILD)/lib/%,$(wildcard samples/gpu_check/*.py samples/gpu_check/jobs/*.py))

$(BUILD)/lib/gpu_check/%.py: samples/gpu_check/%.py
	@mkdir -p $(@D)
	cp $< $@

.PHONY: gpu-check
gpu-check: all
	'$(BUILD)/bin/whyidle' gpu-check --output '$(GPU_CHECK_RESULT)' \
		$(if $(PYTHON),--python '$(PYTHON)',$(GPU_CHECK_PYTHONS:%=--python '%')) \
		$(if $(filter-out 0,$(SIMULATE)),--simulate) $(if $(SAMPLES),--samples '$(SAMPLES)')
