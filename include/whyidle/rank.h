/* A process's place in a distributed job, as its launcher's variables give it. Uses no heap. */
#ifndef WHYIDLE_RANK_H
#define WHYIDLE_RANK_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct whyidle_place {
    int32_t rank;       /* -1 outside a distributed job */
    int32_t world_size; /* 0 when it is not known */
};

/* -1 unless the variable holds a whole number from 0. */
static inline int32_t whyidle_number_in(const char *variable)
{
    const char *text = getenv(variable);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end && number >= 0 && number <= INT32_MAX ? number : -1;
}

/* Where the value of the first member with that quoted name begins, or NULL. */
static inline const char *whyidle_json_member(const char *text, const char *name)
{
    while ((text = strstr(text, name))) {
        text += strlen(name);
        text += strspn(text, " \t\r\n");
        if (*text == ':')
            return text + 1 + strspn(text + 1, " \t\r\n");
    }
    return NULL;
}

/* A role's tasks are a list of addresses, or an object of them by index. */
static inline int32_t whyidle_tf_tasks(const char *config, const char *role)
{
    const char *at = whyidle_json_member(config, role);
    if (!at || (*at != '[' && *at != '{'))
        return 0;
    int32_t quotes = 0;
    int32_t quotes_each = *at == '[' ? 2 : 4;
    for (; *at && (quotes % 2 || (*at != ']' && *at != '}')); at++)
        quotes += *at == '"';
    return quotes / quotes_each;
}

/* As in TensorFlow, the chief comes before the workers. Other roles do not train in step. */
static inline struct whyidle_place whyidle_place_in_tf_config(const char *config)
{
    const char *task = config ? whyidle_json_member(config, "\"task\"") : NULL;
    const char *type = task ? whyidle_json_member(task, "\"type\"") : NULL;
    if (!type)
        return (struct whyidle_place){-1, 0};
    const char *digits = whyidle_json_member(task, "\"index\"");
    long index = digits ? strtol(digits + (*digits == '"'), NULL, 10) : 0;
    int32_t chiefs = whyidle_tf_tasks(config, "\"chief\"") + whyidle_tf_tasks(config, "\"master\"");
    bool is_worker = !strncmp(type, "\"worker\"", 8);
    bool is_chief = !strncmp(type, "\"chief\"", 7) || !strncmp(type, "\"master\"", 8);
    if (!(is_worker || is_chief) || index < 0 || index > INT32_MAX / 2)
        return (struct whyidle_place){-1, 0};
    return (struct whyidle_place){(int32_t)index + (is_worker ? chiefs : 0),
                                  chiefs + whyidle_tf_tasks(config, "\"worker\"")};
}

/*
 * Kubeflow's RANK numbers the pods, while its WORLD_SIZE counts their processes. A launcher in the
 * pod that sets RANK anew gives the pod's number only to a process whose LOCAL_RANK is 0.
 */
static inline struct whyidle_place whyidle_place_in_rank(void)
{
    struct whyidle_place place = {whyidle_number_in("RANK"), whyidle_number_in("WORLD_SIZE")};
    int32_t pods = whyidle_number_in("PET_NNODES");
    int32_t each = whyidle_number_in("PET_NPROC_PER_NODE");
    if (each > 1 && place.world_size % each == 0 && (pods < 0 || pods == place.world_size / each) &&
        place.rank == whyidle_number_in("PET_NODE_RANK") && whyidle_number_in("LOCAL_RANK") != 0)
        place.world_size /= each;
    return place;
}

/* A batch script runs once, as task 0 of no step, whatever its SLURM_NTASKS says. */
static inline struct whyidle_place whyidle_place_in_slurm(void)
{
    int32_t task = whyidle_number_in("SLURM_PROCID");
    int32_t in_step = whyidle_number_in("SLURM_STEP_NUM_TASKS");
    if (in_step > task)
        return (struct whyidle_place){task, in_step};
    int32_t in_job = whyidle_number_in("SLURM_NTASKS");
    return (struct whyidle_place){task > 0 || in_job == 1 ? task : -1, in_job};
}

static inline struct whyidle_place whyidle_place_in(const char *rank, const char *size)
{
    return (struct whyidle_place){whyidle_number_in(rank), whyidle_number_in(size)};
}

/* Launchers nest, as torchrun or mpirun does inside Slurm, so the innermost comes first. */
static inline struct whyidle_place whyidle_place_from_environment(void)
{
    const struct whyidle_place pmi = whyidle_place_in("PMI_RANK", "PMI_SIZE");
    const struct whyidle_place places[] = {
        whyidle_place_in_rank(),
        whyidle_place_in("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        {pmi.world_size > pmi.rank ? pmi.rank : -1, pmi.world_size},
        whyidle_place_in_tf_config(getenv("TF_CONFIG")),
        whyidle_place_in_slurm(),
        pmi,
        whyidle_place_in("PMIX_RANK", "PMIX_SIZE"),
    };
    for (const struct whyidle_place *place = places;
         place < places + sizeof places / sizeof *places; place++)
        if (place->rank >= 0)
            return (struct whyidle_place){place->rank,
                                          place->world_size > place->rank ? place->world_size : 0};
    return (struct whyidle_place){-1, 0};
}

#endif
