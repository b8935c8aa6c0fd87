# What the suites on untraced children share.

# names_untraced PROGRAM REASON
names_untraced() {
    reports run ".quality.not_observed | any(test(\"$1, which ran untraced [(].*$2\"))"
}

# starts_untraced REASON
# ./program prints "ran". It does so with nothing on standard error, however it is started.
starts_untraced() {
    printf '#!%s\n' "$PWD/program" >script
    chmod +x script
    PATH=$PWD:$PATH record_job run --simulate -- python3 -Ic 'import os, subprocess
subprocess.run(["program"], check=True)
subprocess.run(["./script"], check=True)
assert os.system("./program") == 0
assert os.waitpid(os.posix_spawnp("program", ["program"], os.environ), 0)[1] == 0
if os.fork() == 0:
    os.execve(os.open("program", os.O_RDONLY), ["program"], os.environ)
assert os.wait()[1] == 0
os.execvp("env", ["env", "program"])' >output 2>&1
    [[ $(xargs <output) == "ran ran ran ran ran ran" ]]
    names_untraced program "$1"
    "$WHYIDLE" record --simulate -o first -- ./program >output 2>stderr
    [[ $(<output) == ran && $(<stderr) == "whyidle: cannot trace, so the job runs untraced: "*"$1"* ]]
}
