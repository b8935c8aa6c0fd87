/* A process's rank, from each launcher's variables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>
#include <glib.h>

#include "whyidle/rank.h"

#define TF_CLUSTER \
    "TF_CONFIG={\"cluster\": {\"chief\": [\"a:1\"], \"worker\": [\"b:1\", \"[::1]:1\"]}, "

#define KUBEFLOW "WORLD_SIZE=16;PET_NNODES=2;PET_NPROC_PER_NODE=8;"

static const struct {
    const char *variables; /* parted by semicolons */
    int rank, world_size;
} places[] = {
    {"", -1, 0},
    {"RANK=3;WORLD_SIZE=8", 3, 8},
    {"RANK=3", 3, 0},
    {"RANK=3;WORLD_SIZE=2", 3, 0},
    {"RANK=-1;WORLD_SIZE=8", -1, 0},
    {"RANK=3x;SLURM_PROCID=99999999999", -1, 0},
    {"OMPI_COMM_WORLD_RANK=1;OMPI_COMM_WORLD_SIZE=4", 1, 4},
    {"PMI_RANK=2;PMI_SIZE=4", 2, 4},
    {"PMIX_RANK=2", 2, 0},
    {"SLURM_PROCID=1;SLURM_NTASKS=16;SLURM_STEP_NUM_TASKS=2", 1, 2},
    {"SLURM_PROCID=0;SLURM_NTASKS=4;SLURM_STEP_NUM_TASKS=4", 0, 4},
    {"SLURM_PROCID=0;SLURM_NTASKS=4", -1, 0},
    {"SLURM_PROCID=3;SLURM_NTASKS=4", 3, 4},
    {"SLURM_STEP_NUM_TASKS=4", -1, 0},
    {KUBEFLOW "RANK=1;PET_NODE_RANK=1", 1, 2},
    {KUBEFLOW "RANK=0;PET_NODE_RANK=0;LOCAL_RANK=3", 0, 2},
    {KUBEFLOW "RANK=0;PET_NODE_RANK=0;LOCAL_RANK=0", 0, 16},
    {KUBEFLOW "RANK=9;PET_NODE_RANK=1;LOCAL_RANK=1", 9, 16},
    {"WORLD_SIZE=8;PET_NNODES=8;PET_NPROC_PER_NODE=8;RANK=1;PET_NODE_RANK=1", 1, 8},
    {"WORLD_SIZE=2;PET_NNODES=2;PET_NPROC_PER_NODE=auto;RANK=1;PET_NODE_RANK=1", 1, 2},
    {"SLURM_PROCID=1;SLURM_NTASKS=2;RANK=9;WORLD_SIZE=16", 9, 16},
    {"SLURM_PROCID=0;SLURM_NTASKS=2;OMPI_COMM_WORLD_RANK=5;OMPI_COMM_WORLD_SIZE=8", 5, 8},
    {TF_CLUSTER "\"task\": {\"type\": \"chief\", \"index\": 0}}", 0, 3},
    {TF_CLUSTER "\"task\": {\"index\": 1, \"type\": \"worker\"}}", 2, 3},
    {TF_CLUSTER "\"task\": {\"type\": \"evaluator\", \"index\": 0}}", -1, 0},
    {"TF_CONFIG={\"task\":{\"type\":\"worker\",\"index\":1},\"cluster\":{\"worker\":[\"a\",\"b\"]}"
     "}",
     1, 2},
    {"TF_CONFIG={\"task\":", -1, 0},
};

static void the_innermost_launcher_gives_the_place(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_auto(GStrv) variables = g_strsplit(places[i].variables, ";", 0);
        char **outer = environ;
        environ = variables;
        struct whyidle_place place = whyidle_place_from_environment();
        environ = outer;
        if (place.rank != places[i].rank || place.world_size != places[i].world_size)
            fail_msg("%s gives rank %d of %d", places[i].variables, place.rank, place.world_size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_innermost_launcher_gives_the_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
