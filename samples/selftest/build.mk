SELFTEST := $(BUILD)/lib/samples/selftest
SELFTEST_OBJ := $(BUILD)/obj/samples/selftest

PRODUCTS += $(SELFTEST) $(SELFTEST)-linked.so

$(SELFTEST_OBJ)/%.o: samples/selftest/%
	@mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(CUDA_CFLAGS) -fPIC -c $< -o $@

$(SELFTEST): $(patsubst %,$(SELFTEST_OBJ)/%.c.o,main driver doors phases overlap)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^ -ldl

# The stand-in serves only to link against, as for the training sample.
$(SELFTEST)-linked.so: $(SELFTEST_OBJ)/linked.c.o $(BUILD)/lib/simgpu/libcuda.so.1
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -o $@ $^
