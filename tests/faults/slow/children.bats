#!/usr/bin/env bats
# The rest of the children that cannot load the shim, or whose environment has lost it.
# shellcheck disable=SC2016  # for the jobs' shells
load ../faults
load ../children

@test "a program linked with musl starts, and is named" {
    musl-gcc -include stdio.h -x c - -o program <<<'int main(void) { puts("ran"); return 0; }'
    starts_untraced musl
}

@test "a 32-bit program starts in silence, and is named" {
    [[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
    cc -m32 -nostdlib -x c - -x none /usr/lib32/libc.so.6 -o program \
        <<<'int write(int, const char *, int); void _exit(int); void _start(void) { _exit(write(1, "ran\n", 4) != 4); }'
    starts_untraced 32-bit
}

@test "programs in a chroot start in silence, whether or not they see the shim" {
    need_root
    local file
    # shellcheck disable=SC2046  # a list of paths
    cp --parents -L /bin/sh /bin/echo $(ldd /bin/echo | grep -o '/[^ ]*') "$(mkdir root && echo root)"
    for file in '' "$SHIM"; do
        rm -rf run
        [[ -z $file ]] || cp --parents "$file" root
        run -0 record_job run -- python3 -Ic 'import os
os.chroot("root")
os.chdir("/")
assert os.system("echo one") == 0
os.execv("/bin/echo", ["echo", "two"])'
        [[ $output == $'one\ntwo' ]]
        names_untraced /bin/echo chroot
    done
}

@test "a chroot that has the shim and the recording's folder, but no LTTng, is no different" {
    need_mount_namespace
    mkdir -p "root$TMPDIR"
    # shellcheck disable=SC2046  # a list of paths
    cp --parents -L /bin/echo "$SHIM" $(ldd /bin/echo | grep -o '/[^ ]*') root
    run -0 record_job run -- unshare --mount sh -c 'mkdir -p "root$LTTNG_HOME" &&
        mount --bind "$LTTNG_HOME" "root$LTTNG_HOME" && chroot root /bin/echo ran'
    [[ $output == ran ]]
    names_untraced /bin/echo chroot
}

@test "after a change of user, children start in silence and the trace says why they are missing" {
    need_root
    run -0 record_job run -- python3 -Ic 'import os
os.setuid(54321)
if os.fork() == 0:
    os._exit(os.path.exists("/forked"))
os.wait()
assert os.system("/bin/echo one") == 0
os.execv("/bin/echo", ["echo", "two"])'
    [[ $output == $'one\ntwo' ]]
    (($(count_events run stat /forked) == 1))
    names_untraced /bin/sh "another user, to whom"
    names_untraced /bin/echo "another user, to whom"
}

@test "a program with a glibc of its own that can load the shim is traced" {
    local loader
    loader=$(ldd /bin/sh | awk '$1 ~ /^\// { print $1 }')
    cp "$loader" .
    cc -x c - -o program -Wl,-I"$PWD/${loader##*/}" <<<'int main(void) { return 0; }'
    run -0 record_job run -- env ./program
    [[ -z $output ]]
    (($(count_events run process '/program"') == 1))
}

@test "so are the children of system, popen and posix_spawn" {
    run -0 record_job run -- python3 -Ic 'import ctypes, os
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
for start in (os.system, lambda text: libc.pclose(ctypes.c_void_p(libc.popen(text, b"r"))),
              lambda text: os.waitpid(os.posix_spawnp("sh", ["sh", "-c", text], os.environ), 0)):
    os.environ["LD_PRELOAD"] = "libjemalloc.so.2"
    start(b"cat /dev/null")'
    [[ -z $output ]]
    (($(count_events run process 'origin = [(] "exec".*/cat"') == 3))
}

@test "programs that start after the job has emptied TMPDIR are named truly" {
    run -0 record_job run -- sh -c 'rm -rf "$LTTNG_HOME"; cat /dev/null'
    names_untraced cat "temporary folder was deleted"
}
