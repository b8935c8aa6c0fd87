# The newest first. It must be of the version that the simulated GPU reports.
LIBCUDA_VERSIONS := 13.2.0 12.9.1

.PHONY: test-libcuda
test-libcuda: all $(if $(wildcard $(CUDA_LIBDIR)/libcudart_static.a),$(BUILD)/tests/cuda/static_runtime)
	tests/libcuda/fetch-drivers '$(CACHE)/libcuda' $(LIBCUDA_VERSIONS)
	LIBCUDA_VERSIONS='$(LIBCUDA_VERSIONS)' $(RUN_TESTS) tests/libcuda/slow
