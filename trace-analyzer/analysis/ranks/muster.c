#include "analysis/ranks/muster.h"

#include "analysis/ranks/alignment.h"
#include "analysis/ranks/heat.h"
#include "analysis/ranks/roll.h"
#include "analysis/ranks/split.h"
#include "analysis/ranks/storms.h"
#include "base/series.h"
#include "model/device.h"

#define FEW_STEPS 5
#define NEARLY_ALL_STEPS 0.95

/* What the first look at a member found. */
struct standing {
    guint steps;
    bool communicates, in_step, doubtful;
    bool overhangs; /* it has steps that other ranks lack */
};

struct muster {
    const struct inputs *inputs;
    struct fleet *fleet;
    GArray *order; /* int64_t: the members, input by input */
    struct standing *standings;
    GHashTable *node_ranks; /* how many members each node has */

    struct rhythm reference;
    int reference_rank;
    guint communicating;
    bool untimed, deviceless;

    struct split *split;
    struct lateness *lateness;
    struct storms *storms;
    guint stepping; /* members in the fleet's mean step */
};

typedef void pass(struct muster *muster, guint member, struct device_result *device);

static struct member *member_at(const struct muster *muster, guint index)
{
    return AT(muster->fleet->members, struct member, index);
}

static int compare_by_input(const void *a, const void *b, void *muster)
{
    return numbers_compare(member_at(muster, *(const int64_t *)a)->source_index,
                           member_at(muster, *(const int64_t *)b)->source_index);
}

/* The reference is the longest recording, of those that communicate if any does. */
static void consider_reference(struct muster *muster, const struct device_result *device)
{
    struct rhythm *reference = &muster->reference;
    bool communicates = device_result_communicates(device) && device->steps->len > 0;
    if (communicates != reference->communicates ? !communicates
                                                : device->steps->len <= reference->meetings->len)
        return;
    g_array_unref(reference->meetings);
    *reference = rhythm_of(device);
    muster->reference_rank = device->rank;
}

struct muster *muster_new(const struct inputs *inputs, struct fleet *fleet)
{
    struct muster *muster = g_new(struct muster, 1);
    *muster =
        (struct muster){inputs, fleet, numbers_new(), .node_ranks = g_hash_table_new(NULL, NULL),
                        .reference = {numbers_new()}};
    struct roll *roll = roll_new();
    for (guint i = 0; i < inputs->count; i++) {
        struct result *input = inputs->open(inputs->data, i);
        if (!input)
            continue;
        roll_call(roll, input, i, inputs->names[i]);
        for (guint index = 0; index < input->devices->len; index++)
            consider_reference(muster, input->devices->pdata[index]);
        inputs->close(inputs->data, i, input);
    }
    roll_close(roll, fleet);
    muster->standings = g_new0(struct standing, fleet->members->len);
    for (guint i = 0; i < fleet->members->len; i++) {
        void *node = (void *)member_at(muster, i)->node;
        guint ranks = GPOINTER_TO_UINT(g_hash_table_lookup(muster->node_ranks, node));
        g_hash_table_insert(muster->node_ranks, node, GUINT_TO_POINTER(ranks + 1));
        numbers_add(muster->order, i);
    }
    g_array_sort_with_data(muster->order, compare_by_input, muster);
    return muster;
}

void muster_free(struct muster *muster)
{
    if (!muster)
        return;
    g_array_unref(muster->order);
    g_free(muster->standings);
    g_hash_table_unref(muster->node_ranks);
    g_array_unref(muster->reference.meetings);
    split_free(muster->split);
    lateness_free(muster->lateness);
    storms_free(muster->storms);
    g_free(muster);
}

/* Opens each input once. A member whose file has changed meanwhile is passed over. */
static void go_through(struct muster *muster, const bool *wanted, pass *look, member_visitor *visit,
                       void *data)
{
    const struct inputs *inputs = muster->inputs;
    struct result *input = NULL;
    guint open = G_MAXUINT;
    for (guint i = 0; i < muster->order->len; i++) {
        guint index = *AT(muster->order, int64_t, i);
        struct member *member = member_at(muster, index);
        if (wanted && !wanted[index])
            continue;
        if (member->source_index != open) {
            if (input)
                inputs->close(inputs->data, open, input);
            open = member->source_index;
            input = inputs->open(inputs->data, open);
        }
        struct device_result *device = input && member->device_index < input->devices->len
                                           ? input->devices->pdata[member->device_index]
                                           : NULL;
        if (!device || device->pid != member->pid)
            continue;
        device->rank = member->rank;
        look(muster, index, device);
        if (visit)
            visit(data, member, input);
    }
    if (input)
        inputs->close(inputs->data, open, input);
}

static GArray *paired_steps(const struct muster *muster, const struct device_result *device)
{
    return alignment_of(device, &muster->reference).steps;
}

/* It meets others in collectives, but not these, so it can hold up none of them. */
static bool is_out_of_step(const struct standing *standing)
{
    return standing->communicates && !standing->in_step;
}

/* Only ranks that wait for each other can be told how long they waited. */
static bool is_divided(const struct muster *muster, guint member)
{
    return muster->standings[member].communicates && muster->standings[member].in_step;
}

static void survey_communication(struct muster *muster, guint member, struct device_result *device)
{
    struct alignment alignment = alignment_of(device, &muster->reference);
    g_autoptr(GArray) paired = alignment.steps;
    bool communicates = device_result_communicates(device);
    muster->standings[member] =
        (struct standing){device->steps->len, communicates, alignment.in_step, alignment.doubtful};
    if (is_out_of_step(&muster->standings[member]))
        return;
    muster->communicating += is_divided(muster, member);
    muster->fleet->graphs_hide_collectives |= device->graphs_hide_collectives;
    muster->fleet->in_step &= alignment.in_step;
    muster->fleet->died_early &= device->died_early;
    muster->untimed |= device->collectives_untimed;
    muster->stepping += device->steady.steps > 0;
    muster->deviceless |= device->device == NO_DEVICE;
    if (is_divided(muster, member))
        split_survey(muster->split, device, paired);
    storms_survey(muster->storms, device, paired);
}

static void survey_lateness(struct muster *muster, guint member, struct device_result *device)
{
    if (is_out_of_step(&muster->standings[member]))
        return;
    g_autoptr(GArray) paired = paired_steps(muster, device);
    lateness_survey(muster->lateness, device, paired);
}

/* Sums its steady steps that so many ranks have, and counts them. Windows need not coincide. */
static guint sum_shared_steps(const struct muster *muster, const struct device_result *device,
                              const GArray *paired, guint ranks, struct breakdown *sum)
{
    guint steps = 0;
    for (guint i = 0; i < paired->len; i++) {
        const struct step *step = AT(device->steps, struct step, i);
        if (step_is_steady(step) && split_ranks(muster->split, *AT(paired, int64_t, i)) >= ranks) {
            breakdown_add(sum, &step->breakdown);
            steps++;
        }
    }
    return steps;
}

static void divide(struct muster *muster, guint member, struct device_result *device)
{
    device->ranks_compared = false;
    if (!is_divided(muster, member) || muster->communicating < 2 || muster->untimed)
        return;
    g_autoptr(GArray) paired = paired_steps(muster, device);
    split_apply(muster->split, device, paired);
    guint shared =
        sum_shared_steps(muster, device, paired, muster->communicating, &(struct breakdown){0});
    bool overhangs = shared < NEARLY_ALL_STEPS * device->steady.steps;
    muster->standings[member].overhangs = overhangs;
    device->ranks_compared = !overhangs && muster->fleet->missing->len == 0 &&
                             muster->communicating == muster->fleet->members->len;
}

/* Where it can, of the steps that most ranks have: in others, waiting looks like transfer. */
static void add_to_mean(struct muster *muster, const struct device_result *device,
                        const GArray *paired)
{
    struct fleet *fleet = muster->fleet;
    guint steps = device->steady.steps;
    if (steps == 0)
        return;
    struct breakdown sum = {0};
    guint shared = sum_shared_steps(muster, device, paired, muster->communicating / 2 + 1, &sum);
    struct breakdown mean = shared > 0 ? breakdown_divided(&sum, shared)
                                       : breakdown_divided(&device->steady.breakdown, steps);
    /* Each is divided first, so that the sum cannot overflow. */
    mean = breakdown_divided(&mean, muster->stepping);
    breakdown_add(&fleet->step, &mean);
    fleet->collective_ns += device->steady.counters.collective_ns / steps / muster->stepping;
    fleet->covered_ns += device->steady.counters.covered_collective_ns / steps / muster->stepping;
}

static void weigh(struct muster *muster, guint index, struct device_result *device)
{
    struct member *member = member_at(muster, index);
    divide(muster, index, device);
    member->steps = device->steady.steps;
    member->steady = device->steady.breakdown;
    member->verdict = device_result_verdict(device);
    if (is_out_of_step(&muster->standings[index]))
        return;
    g_autoptr(GArray) paired = paired_steps(muster, device);
    add_to_mean(muster, device, paired);
    int64_t neighbours = GPOINTER_TO_UINT(g_hash_table_lookup(muster->node_ranks, member->node));
    bool crowded =
        device->host.observed && device->host.cpus > 0 && neighbours >= device->host.cpus;
    lateness_weigh(muster->lateness, index, device, paired, crowded);
    heat_add(&muster->fleet->heat, muster->lateness, index, device, paired);
}

static unsigned find_blind_spots(const struct muster *muster)
{
    if (muster->fleet->graphs_hide_collectives || muster->untimed)
        return BLIND_IN_COMPUTE;
    if (!muster->fleet->in_step || muster->communicating >= 2)
        return 0;
    return BLIND_ON_HOST | (muster->deviceless ? BLIND_IN_COMPUTE : 0);
}

static void note_ranks(struct muster *muster, bool (*holds)(const struct standing *),
                       const char *what)
{
    g_autoptr(GArray) ranges = series_new(sizeof(struct rank_range));
    for (guint i = 0; i < muster->fleet->members->len; i++)
        if (holds(&muster->standings[i]))
            rank_ranges_add(ranges, member_at(muster, i)->rank, member_at(muster, i)->rank);
    g_autofree char *ranks = rank_ranges_text(ranges);
    if (ranges->len > 0)
        fleet_note(muster->fleet, "%s: %s.", what, ranks);
}

static bool has_no_steps(const struct standing *standing)
{
    return standing->steps == 0;
}

static bool is_doubtful(const struct standing *standing)
{
    return standing->doubtful;
}

static bool is_overhanging(const struct standing *standing)
{
    return standing->overhangs;
}

static void note_limits(struct muster *muster, unsigned blind_spots)
{
    struct fleet *fleet = muster->fleet;
    g_autofree char *out_of_step =
        g_strdup_printf("Not in step with rank %d, as if of another job, and so not compared",
                        muster->reference_rank);
    note_ranks(muster, has_no_steps, "Not compared, for want of steps");
    note_ranks(muster, is_out_of_step, out_of_step);
    note_ranks(muster, is_doubtful,
               "Windows that may begin at different steps, so that only means are sure");
    note_ranks(muster, is_overhanging,
               "With steps that other ranks lack, in which waiting for those counts as transfer");
    if (fleet->compared_steps > 0 && fleet->compared_steps < FEW_STEPS)
        fleet_note(fleet, "Only %u steady step%s could be compared: a straggler can go unnamed.",
                   fleet->compared_steps, fleet->compared_steps == 1 ? "" : "s");
    if (muster->untimed)
        fleet_note(fleet, "The collectives were not timed, so the wait for a late rank is not told "
                          "from transfer. Record with --device-times cupti.");
    if (blind_spots & BLIND_ON_HOST && fleet->stragglers->len > 0)
        fleet_note(fleet, "No collectives were seen. If the ranks wait for each other by other "
                          "means, that shows under other causes, such as host.network.");
}

void muster_compare(struct muster *muster)
{
    struct fleet *fleet = muster->fleet;
    guint members = fleet->members->len;
    guint steps = muster->reference.meetings->len;
    fleet->in_step = fleet->died_early = true;
    muster->split = split_new(steps);
    muster->storms = storms_new(steps);
    go_through(muster, NULL, survey_communication, NULL, NULL);

    unsigned blind_spots = find_blind_spots(muster);
    muster->lateness = lateness_new(members, steps, blind_spots);
    go_through(muster, NULL, survey_lateness, NULL, NULL);

    heat_init(&fleet->heat, members, steps);
    go_through(muster, NULL, weigh, NULL, NULL);
    if (fleet->died_early)
        return;
    lateness_conclude(muster->lateness, fleet);
    storms_conclude(muster->storms, fleet);
    if (fleet->compared_steps > 0)
        fleet->basis = muster->communicating >= 2 && !blind_spots ? BASIS_COLLECTIVES : BASIS_STEPS;
    if (members > 1)
        note_limits(muster, blind_spots);
}

void muster_visit(struct muster *muster, const bool *wanted, member_visitor *visit, void *data)
{
    go_through(muster, wanted, divide, visit, data);
}
