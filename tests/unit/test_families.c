/* What a kernel is for, by its name as the driver or a profiler gives it. */
#include "scene.h"
#include "whyidle/kernel_families.h"

static void assert_all(enum kernel_family family, const char *const *names)
{
    for (; *names; names++)
        if (kernel_family_of(*names, NULL) != family)
            fail_msg("%s is in family %d", *names, kernel_family_of(*names, NULL));
}

#define ASSERT_ALL(family, ...) assert_all(family, (const char *const[]){__VA_ARGS__, NULL})

static void communication_needs_no_nccl_in_its_name(void **state)
{
    ASSERT_ALL(FAMILY_COMMUNICATION, "ncclDevKernel_AllReduce_Sum_bf16_RING_LL",
               "ncclSymkDevKernel_AllGather_LL", "one_shot_all_reduce_kernel",
               "void two_shot_all_reduce_kernel_inplace<c10::BFloat16, 16>",
               "_Z26multimem_all_reduce_kernelIfLi16EEvPT_m", "multimem_one_shot_reduce_kernel",
               "_ZN4c10d16symmetric_memory14barrier_kernelEPPjiiim",
               "c10d::symmetric_memory::wait_signal_kernel", "c10d::nvshmem_extension::allToAllV",
               "barrier_on_stream_kernel_threadgroup", "nvshmemi_signal_op_kernel",
               "_ZN7deep_ep9intranode8dispatchILi8ELi768EEEvP4int4",
               "void deep_ep::internode_ll::combine<false, 7168>");
}

static void a_name_that_only_mentions_a_collective_is_compute(void **state)
{
    ASSERT_ALL(FAMILY_COMPUTE, "triton_poi_fused_all_reduce_div_0",
               "triton_red_fused_one_shot_all_reduce_kernel_sum_3", "triton_poi_fused_nccl_add_1",
               "block_all_reduce_sum", "deep_ep::layout::get_dispatch_layout",
               "grid_barrier_kernel");
}

static void only_a_foreach_update_is_the_optimizer(void **state)
{
    ASSERT_ALL(FAMILY_OPTIMIZER, "multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4>>",
               "multi_tensor_apply_kernel<BinaryOpListAlphaFunctor<float, 2, 2, 0>, std::plus>",
               "_ZN2at6native25multi_tensor_apply_kernelI24PointwiseOpScalarFunctorIfEEEv",
               "ApplyAdamKernel");
    ASSERT_ALL(FAMILY_COMPUTE, "multi_tensor_apply_kernel<CopyFunctor<float, c10::BFloat16>>",
               "multi_tensor_apply_kernel<UnaryOpFunctor<float, 2, 1, 1>, Copy<float>>",
               "_ZN2at6native25multi_tensor_apply_kernelI13LpNormFunctorIfEEEv",
               "multi_tensor_apply_kernel<BinaryOpScalarTensorFunctor<float>, std::multiplies>",
               "fast_hadamard_transform_kernel");
}

static void a_users_rules_come_first(void **state)
{
    const char *rules = "compute=nccl_lookalike; optimizer = lion*step ,muon";
    enum kernel_family family;
    assert_int_equal(kernel_family_of("nccl_lookalike", rules), FAMILY_COMPUTE);
    assert_int_equal(kernel_family_of("Lion_fused_step", rules), FAMILY_OPTIMIZER);
    assert_int_equal(kernel_family_of("step_lion", rules), FAMILY_COMPUTE);
    assert_int_equal(kernel_family_of("ncclKernel", "optimizer=,"), FAMILY_COMMUNICATION);
    assert_true(kernel_rules_apply("", "", &family));
    assert_false(kernel_rules_apply("lion", "", &family));
    assert_false(kernel_rules_apply("optimiser=lion", "", &family));
    assert_false(kernel_rules_apply("optimizer=lion,communication=ring", "", &family));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(communication_needs_no_nccl_in_its_name),
        cmocka_unit_test(a_name_that_only_mentions_a_collective_is_compute),
        cmocka_unit_test(only_a_foreach_update_is_the_optimizer),
        cmocka_unit_test(a_users_rules_come_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
