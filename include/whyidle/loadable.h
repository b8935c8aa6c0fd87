/*
 * Whether a program can load the shim. A loader that cannot preload it refuses to start the
 * program, so `record` asks before it starts the job, and the shim before each exec. That may be in
 * a child of vfork: nothing here allocates, takes a lock or is a cancellation point.
 */
#ifndef WHYIDLE_LOADABLE_H
#define WHYIDLE_LOADABLE_H

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "whyidle/events.h"

/* The shim names the function that its own `syscall` hides. */
#ifndef WHYIDLE_SYSCALL
#define WHYIDLE_SYSCALL syscall
#endif

enum {
    WHYIDLE_NESTED_SCRIPTS = 5, /* as many as the kernel follows */
    WHYIDLE_TRIAL_STACK_BYTES = 32 << 10,
};

struct whyidle_program {
    char path[1024];  /* the ELF file that the kernel would run, or "" if that is not known */
    char loader[256]; /* "" if it names none, and is none itself */
    bool is_loader;
};

static inline bool whyidle_has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *whyidle_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static inline bool whyidle_is_musl_loader(const char *path)
{
    return whyidle_has_prefix(whyidle_base_name(path), "ld-musl");
}

static inline bool whyidle_is_glibc_loader(const char *path)
{
    const char *name = whyidle_base_name(path);
    return whyidle_has_prefix(name, "ld-linux") || whyidle_has_prefix(name, "ld-2.") ||
           strcmp(name, "ld.so") == 0;
}

static inline bool whyidle_can_run(const char *path, struct stat *status)
{
    return WHYIDLE_SYSCALL(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 &&
           S_ISREG(status->st_mode) && WHYIDLE_SYSCALL(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

/* As execvp does, if `searches`. */
static inline bool whyidle_find_program(struct whyidle_program *program, const char *name,
                                        bool searches, struct stat *status)
{
    const char *folder = searches && !strchr(name, '/') ? getenv("PATH") ?: "/bin:/usr/bin" : "";
    for (size_t size = strlen(name) + 1;; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + size <= sizeof program->path) {
            memcpy(program->path, folder, length);
            program->path[length] = '/';
            memcpy(program->path + length + (length > 0), name, size);
            if (whyidle_can_run(program->path, status))
                return true;
        }
        folder += length;
        if (!*folder)
            return false;
    }
}

static inline bool whyidle_read_at(long fd, void *out, size_t size, uint64_t offset)
{
    return WHYIDLE_SYSCALL(SYS_pread64, fd, out, size, offset) == (long)size;
}

static inline enum whyidle_obstacle whyidle_read_elf(struct whyidle_program *program, long fd,
                                                     const Elf64_Ehdr *header)
{
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != __ehdr_start.e_machine)
        return WHYIDLE_OBSTACLE_ARCHITECTURE;
    Elf64_Phdr segment = {0};
    for (int i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
        if (!whyidle_read_at(fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment))
            return WHYIDLE_OBSTACLE_NONE;
    program->is_loader = segment.p_type != PT_INTERP && (whyidle_is_glibc_loader(program->path) ||
                                                         whyidle_is_musl_loader(program->path));
    if (program->is_loader)
        return whyidle_is_musl_loader(program->path) ? WHYIDLE_OBSTACLE_MUSL
                                                     : WHYIDLE_OBSTACLE_NONE;
    if (segment.p_type != PT_INTERP)
        return WHYIDLE_OBSTACLE_STATIC;
    memset(program->loader, 0, sizeof program->loader);
    if (segment.p_filesz >= sizeof program->loader ||
        !whyidle_read_at(fd, program->loader, segment.p_filesz, segment.p_offset))
        return WHYIDLE_OBSTACLE_LOADER;
    return whyidle_is_musl_loader(program->loader) ? WHYIDLE_OBSTACLE_MUSL : WHYIDLE_OBSTACLE_NONE;
}

/* What the file itself tells, after following scripts to their interpreter. */
static inline enum whyidle_obstacle whyidle_inspect_program(struct whyidle_program *program,
                                                            const char *name, bool searches)
{
    union {
        Elf64_Ehdr elf;
        char line[257];
    } head;
    struct stat status;
    program->loader[0] = '\0';
    program->is_loader = false;
    for (int depth = 0; depth <= WHYIDLE_NESTED_SCRIPTS; depth++, searches = false) {
        long fd = whyidle_find_program(program, name, searches, &status)
                      ? WHYIDLE_SYSCALL(SYS_openat, AT_FDCWD, program->path, O_RDONLY | O_CLOEXEC)
                      : -1;
        if (fd < 0)
            break;
        memset(&head, 0, sizeof head);
        WHYIDLE_SYSCALL(SYS_read, fd, &head, sizeof head.line - 1);
        bool is_elf = memcmp(head.line, ELFMAG, SELFMAG) == 0;
        enum whyidle_obstacle obstacle =
            is_elf ? whyidle_read_elf(program, fd, &head.elf) : WHYIDLE_OBSTACLE_NONE;
        WHYIDLE_SYSCALL(SYS_close, fd);
        bool changes_id = (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                          (status.st_mode & S_ISGID && status.st_gid != getgid());
        if (is_elf)
            return obstacle || !changes_id ? obstacle : WHYIDLE_OBSTACLE_SET_UID;
        if (!whyidle_has_prefix(head.line, "#!"))
            break;
        char *interpreter = head.line + 2 + strspn(head.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        name = interpreter;
    }
    program->path[0] = '\0';
    return WHYIDLE_OBSTACLE_NONE;
}

/* NULL for a static program, or one that is not known. */
static inline const char *whyidle_loader_of(const struct whyidle_program *program)
{
    return program->is_loader ? program->path : *program->loader ? program->loader : NULL;
}

struct whyidle_trial {
    const struct whyidle_program *program;
    char *const *words;
    const char *shim;
    char *const *with_shim, *const *without_shim; /* environments */

    const char *argv[6];
    char *const *variables;
    char *stack;
};

static inline int whyidle_become_loader(void *data)
{
    const struct whyidle_trial *trial = data;
    WHYIDLE_SYSCALL(SYS_execve, trial->argv[0], trial->argv, trial->variables);
    return EXIT_FAILURE;
}

/* The length of the loader's complaints, or -1 if it gave up. */
static inline int whyidle_ask_loader(struct whyidle_trial *trial, char *const *variables)
{
    int ends[2], status = -1, complaint_bytes = 0;
    if (WHYIDLE_SYSCALL(SYS_pipe2, ends, O_NONBLOCK) != 0)
        return -1;
    int reader = (int)WHYIDLE_SYSCALL(SYS_fcntl, ends[0], F_DUPFD, STDERR_FILENO + 1);
    WHYIDLE_SYSCALL(SYS_dup3, ends[1], STDERR_FILENO, 0);
    WHYIDLE_SYSCALL(SYS_close, STDOUT_FILENO);
    trial->variables = variables;
    pid_t pid = clone(whyidle_become_loader, trial->stack + WHYIDLE_TRIAL_STACK_BYTES,
                      CLONE_VM | CLONE_VFORK | SIGCHLD, trial);
    if (pid > 0)
        WHYIDLE_SYSCALL(SYS_wait4, pid, &status, 0, NULL);
    return status == 0 && ioctl(reader, FIONREAD, &complaint_bytes) == 0 ? complaint_bytes : -1;
}

static inline int whyidle_judge_loader(void *data)
{
    struct whyidle_trial *trial = data;
    const struct whyidle_program *program = trial->program;
    char resolved[PATH_MAX];
    const char **word = trial->argv;
    *word++ = whyidle_loader_of(program);
    *word++ = "--list";
    /* A loader that is run by hand may go on to run a static program, so it lists the shim. */
    for (char *const *own = trial->words; program->is_loader && own && own[0] && own[1]; own++)
        if (strcmp(*own, "--library-path") == 0 && word == trial->argv + 2) {
            *word++ = own[0];
            *word++ = own[1];
        }
    /* $ORIGIN is the folder that a link leads to. */
    *word = program->is_loader ? trial->shim : realpath(program->path, resolved) ?: program->path;
    (void)signal(SIGCHLD, SIG_DFL);
    int complaint_bytes = whyidle_ask_loader(trial, trial->with_shim);
    bool are_its_own = complaint_bytes > 0 && !program->is_loader &&
                       complaint_bytes == whyidle_ask_loader(trial, trial->without_shim);
    return complaint_bytes == 0 || are_its_own ? EXIT_SUCCESS : EXIT_FAILURE;
}

/*
 * Has the program's own loader list its libraries with the shim among them, which runs none of
 * their code. A process in between, with no exit signal, keeps that from the caller's SIGCHLD and
 * `wait`.
 */
static inline bool whyidle_loader_accepts(struct whyidle_trial trial)
{
    if (!whyidle_is_glibc_loader(whyidle_loader_of(trial.program)))
        return false;
    size_t size = 2 * (size_t)WHYIDLE_TRIAL_STACK_BYTES;
    trial.stack = (char *)WHYIDLE_SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0L);
    if (trial.stack == MAP_FAILED)
        return false;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    int status = -1;
    pid_t pid = clone(whyidle_judge_loader, trial.stack + size, CLONE_VM | CLONE_VFORK, &trial);
    while (pid > 0 && WHYIDLE_SYSCALL(SYS_wait4, pid, &status, __WALL, NULL) < 0 && errno == EINTR)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    munmap(trial.stack, size);
    return status == 0;
}

#endif
