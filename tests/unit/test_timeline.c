/* Device times from markers and syncs, against a model device whose true busy time is known. */
#include "scene.h"

#define LATENCY_US 3
#define GAP_US 1
#define MARKER_US 1

struct gpu {
    struct scene *scene;
    int64_t now_us, free_us, busy_us;
    int64_t drift_ppm;
    int64_t extra_latency_us; /* of launches, beyond that of markers */
    int64_t overlap_us;       /* if set, all launches are dependent ones */
    bool after_marker;
};

static int64_t device_ns(const struct gpu *gpu, int64_t us)
{
    return US(us) + us * gpu->drift_ppm / 1000;
}

static void launch(struct gpu *gpu, uint32_t shape, int64_t duration_us)
{
    gpu->now_us += 5;
    scene_submit(gpu->scene, gpu->now_us,
                 (struct op){.kind = OP_KERNEL, .shape = shape, .dependent = gpu->overlap_us > 0});
    int64_t spacing_us = gpu->overlap_us && !gpu->after_marker ? -gpu->overlap_us : GAP_US;
    int64_t begin_us =
        MAX(gpu->free_us + spacing_us, gpu->now_us + LATENCY_US + gpu->extra_latency_us);
    gpu->busy_us += begin_us + duration_us - MAX(begin_us, gpu->free_us);
    gpu->free_us = begin_us + duration_us;
    gpu->after_marker = false;
}

static void mark(struct gpu *gpu, bool after_wait)
{
    gpu->now_us += 2;
    gpu->after_marker = true;
    gpu->free_us = MAX(gpu->free_us + GAP_US, gpu->now_us + LATENCY_US) + MARKER_US;
    scene_submit(gpu->scene, gpu->now_us,
                 (struct op){.kind = OP_MARKER,
                             .timed = true,
                             .after_wait = after_wait,
                             .time.begin_ns = device_ns(gpu, gpu->free_us)});
}

static void bracket(struct gpu *gpu, uint32_t shape, int64_t duration_us)
{
    mark(gpu, false);
    mark(gpu, false);
    launch(gpu, shape, duration_us);
    mark(gpu, false);
}

static void assert_busy_within(struct gpu *gpu, int64_t percent)
{
    scene_analyse(gpu->scene);
    int64_t slack_ns = US(gpu->busy_us) * percent / 100;
    assert_in_range(gpu->scene->found->busy_ns, US(gpu->busy_us) - slack_ns,
                    US(gpu->busy_us) + slack_ns);
    assert_true(ABS(gpu->scene->found->busy_ns - US(gpu->busy_us)) <=
                gpu->scene->found->idle_doubt_ns);
}

/* Sparse markers alone would call this stream busy. */
static void learned_durations_reveal_the_gaps_between_markers(void **state)
{
    for (int64_t drift_ppm = -100; drift_ppm <= 100; drift_ppm += 100) {
        g_autoptr(Scene) scene = scene_new();
        struct gpu gpu = {scene, .drift_ppm = drift_ppm};
        for (int i = 0; i < 30000; i++) {
            gpu.now_us += 100;
            uint32_t shape = 1 + (uint32_t)i % 3;
            if (i % 64 == 0)
                bracket(&gpu, shape, 20 * (int64_t)shape);
            else
                launch(&gpu, shape, 20 * (int64_t)shape);
        }
        assert_busy_within(&gpu, 3);
        assert_int_equal(scene->result->quality.device_times, DEVICE_TIMES_MARKERS);
    }
}

/* With one hardware queue there are no anchors, and timed markers may stop early. */
static void a_brief_spell_of_markers_shows_the_clocks_drift(void **state)
{
    for (int64_t drift_ppm = -100; drift_ppm <= 100; drift_ppm += 200) {
        g_autoptr(Scene) scene = scene_new();
        struct gpu gpu = {scene, .drift_ppm = drift_ppm};
        for (int i = 0; i < 1900; i++) {
            gpu.now_us += 100;
            (i % 32 ? launch : bracket)(&gpu, 1, 20);
        }
        assert_busy_within(&gpu, 8);
    }
}

static void held_brackets_tell_a_slow_launch_from_a_long_kernel(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene, .extra_latency_us = 20};
    for (int i = 0; i < 10000; i++) {
        gpu.now_us += 100;
        uint32_t shape = 1 + (uint32_t)i % 3;
        if (i < 12 && shape == 1) {
            gpu.free_us = gpu.now_us + 80;
            mark(&gpu, true);
        }
        if (i < 12 || i % 64 == 0)
            bracket(&gpu, shape, 10 * (int64_t)shape);
        else
            launch(&gpu, shape, 10 * (int64_t)shape);
    }
    assert_busy_within(&gpu, 3);
}

/* In each burst, the short kernels queue behind the long one and overlap each other. */
static void the_overlap_of_dependent_launches_is_measured(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene, .overlap_us = 6};
    for (int burst = 0; burst < 2000; burst++) {
        gpu.now_us += 400;
        (burst % 50 ? launch : bracket)(&gpu, 1, 100);
        for (int i = 0; i < 8; i++)
            (burst % 50 != 1 || i != 2 ? launch : bracket)(&gpu, 2, 10);
        if (burst % 10 == 5)
            mark(&gpu, false);
    }
    assert_busy_within(&gpu, 2);
}

static void a_kernel_that_grows_longer_is_no_slow_launch(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    for (int i = 0; i < 20000; i++) {
        gpu.now_us += 100;
        if (i % 64 == 0 && i < 256) {
            gpu.free_us = gpu.now_us + 80;
            mark(&gpu, true);
        }
        (i % 32 ? launch : bracket)(&gpu, 1, i < 10000 ? 10 : 35);
    }
    assert_busy_within(&gpu, 3);
}

/* The early samples are many and the later ones few, as the shim takes them. */
static void a_change_of_pace_counts_from_when_it_happens(void **state)
{
    for (int change = 2000; change <= 18000; change += 16000) {
        g_autoptr(Scene) scene = scene_new();
        struct gpu gpu = {scene, .overlap_us = 1};
        for (int i = 0; i < 20000; i++) {
            gpu.now_us += 150;
            bool sampled = i < 16 || i % (i < 18000 ? 1500 : 100) == 0;
            (sampled ? bracket : launch)(&gpu, 1, i < change ? 100 : 40);
            if (i % 500 == 250) {
                (i < 2000 ? bracket : launch)(&gpu, 2, 20);
                launch(&gpu, 2, 20);
                mark(&gpu, false);
            }
        }
        assert_busy_within(&gpu, 3);
    }
}

static void one_shape_may_take_longer_in_one_place(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    for (int i = 0; i < 20000; i++) {
        gpu.now_us += 300;
        uint32_t shape = i % 2 ? 1 : 2 + (uint32_t)i % 16;
        (i % 33 && i > 32 ? launch : bracket)(&gpu, shape, i % 16 == 1 ? 200 : 20);
    }
    assert_busy_within(&gpu, 3);
}

/* A tenth of the time is work, but the sync waits for the last kernel, and that fills the rest. */
static void a_duration_that_was_only_fitted_counts_as_uncertain(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    for (int step = 0; step < 5; step++) {
        for (int i = 0; i < 20; i++, gpu.now_us += 100)
            launch(&gpu, 1, 10);
        launch(&gpu, 2, 300);
        scene_sync(scene, gpu.now_us, gpu.free_us + 8);
        gpu.now_us = gpu.free_us + 10;
    }
    scene_analyse(scene);
    assert_true(scene->found->busy_ns > 2 * US(gpu.busy_us));
    assert_true(scene->found->idle_doubt_ns >= scene->found->busy_ns - US(gpu.busy_us));
}

static void a_backed_up_stream_is_scaled_to_its_marker(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    bracket(&gpu, 1, 100);
    for (int i = 0; i < 30; i++)
        launch(&gpu, 1, 700);
    mark(&gpu, false);
    assert_busy_within(&gpu, 1);
}

static void a_marker_after_a_pause_or_a_wait_does_not_fill_it(void **state)
{
    for (int wait = 0; wait <= 1; wait++) {
        g_autoptr(Scene) scene = scene_new();
        struct gpu gpu = {scene};
        bracket(&gpu, 1, 500);
        for (int i = 0; i < 10; i++) {
            launch(&gpu, 1, 500);
            gpu.now_us += wait ? 0 : 20000;
            /* An idle stream can be slow to wake. */
            gpu.free_us = wait ? gpu.free_us + 20000 : gpu.now_us + 40;
            mark(&gpu, wait);
        }
        assert_busy_within(&gpu, 2);
    }
}

static void without_markers_a_blocked_sync_ends_the_work(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    for (int step = 0; step < 5; step++) {
        for (int i = 0; i < 10; i++)
            launch(&gpu, 1, 300);
        scene_sync(scene, gpu.now_us, gpu.free_us + 8);
        gpu.now_us = gpu.free_us + 10000;
    }
    assert_busy_within(&gpu, 2);
    assert_int_equal(scene->result->quality.device_times, DEVICE_TIMES_INFERRED);
}

static void with_neither_the_time_is_unexplained(void **state)
{
    g_autoptr(Scene) scene = scene_new();
    struct gpu gpu = {scene};
    for (int i = 0; i < 100; i++, gpu.now_us += 500)
        launch(&gpu, 1, 500);
    scene_analyse(scene);
    assert_string_equal(device_result_verdict(scene->found), "unexplained");
    assert_true(scene->found->idle_doubt_ns > interval_length_ns(scene->found->span) * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(learned_durations_reveal_the_gaps_between_markers),
        cmocka_unit_test(a_brief_spell_of_markers_shows_the_clocks_drift),
        cmocka_unit_test(held_brackets_tell_a_slow_launch_from_a_long_kernel),
        cmocka_unit_test(the_overlap_of_dependent_launches_is_measured),
        cmocka_unit_test(a_kernel_that_grows_longer_is_no_slow_launch),
        cmocka_unit_test(a_change_of_pace_counts_from_when_it_happens),
        cmocka_unit_test(one_shape_may_take_longer_in_one_place),
        cmocka_unit_test(a_duration_that_was_only_fitted_counts_as_uncertain),
        cmocka_unit_test(a_backed_up_stream_is_scaled_to_its_marker),
        cmocka_unit_test(a_marker_after_a_pause_or_a_wait_does_not_fill_it),
        cmocka_unit_test(without_markers_a_blocked_sync_ends_the_work),
        cmocka_unit_test(with_neither_the_time_is_unexplained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
