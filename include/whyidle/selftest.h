/* What `whyidle doctor` and the program in samples/selftest agree on. */
#ifndef WHYIDLE_SELFTEST_H
#define WHYIDLE_SELFTEST_H

/* Launches through each door. Each digit of the total that is seen stands for one door. */
#define SELFTEST_SYMBOL_LAUNCHES 1
#define SELFTEST_DLSYM_LAUNCHES 10
#define SELFTEST_PROC_ADDRESS_LAUNCHES 100

/* Each phase begins with this kernel, and so is one step of the analysis. */
#define SELFTEST_STEP_KERNEL "timed_kernel_begin"

/* A round has each phase once, in this order, and takes about a second. */
enum selftest_phase {
    SELFTEST_KERNELS,
    SELFTEST_GAPS,
    SELFTEST_LAUNCHES,
    SELFTEST_DEPENDENT,
    SELFTEST_STREAMS,
    SELFTEST_COPIES,
    SELFTEST_GRAPH,
    SELFTEST_PHASES
};

#define SELFTEST_MOST_ROUNDS 600

/* What one phase did. The notes have these keys, under [step N]. */
#define SELFTEST_PLANTED(X)                                            \
    X(compute_ns)    /* the sum of the kernels' lengths */             \
    X(short_gaps_ns) /* idle, when the next launch came within 1 ms */ \
    X(long_gaps_ns)  /* idle, when it came later */                    \
    X(copy_ns)       /* in pageable uploads to an idle device */       \
    X(end_ns)        /* when its last kernel was due to end */         \
    X(kernels_run)   /* with those inside graphs */                    \
    X(kernels) X(graph_launches) X(pageable_bytes)

struct selftest_planted {
#define X(name) long long name;
    SELFTEST_PLANTED(X)
#undef X
};

#endif
