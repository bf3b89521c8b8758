/* Gives a child the writer's surroundings and runs the program in it.
 *
 * The child borrows this process's memory, as after vfork, which saves a fifth of the cost of a short job. So
 * it makes only system calls, on what was prepared for it. */
#include "backends/supervisor/spawn.h"

#include <fcntl.h>
#include <hwloc.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"

#define MAX_CPUS 8192
#define STACK_BYTES (64 << 10)
#define MAX_FIRST_LINE 4096

/* A sanitizer's marks on the borrowed stack would outlast the child. */
#define IN_CHILD __attribute__((no_sanitize_address))

typedef enum { AT_FORK, AT_BIND, AT_WORKDIR, AT_INPUT, AT_OUTPUT, AT_ERROR, AT_TRACE, AT_EXEC } Stage;

/* The first failure of a child, in memory that even a forked one shares. */
static struct {
    pid_t pid;
    Stage stage;
    int code;
} * failure;

typedef struct {
    const Launch *launch;
    const Process *process;
    char **arguments, **environment;
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    bool hurried; /* the parent is waiting */
    volatile bool prepared;
} Child;

bool spawn_save_script(const Launch *launch, const char *path, GError **error)
{
    size_t size = 0;
    const void *script = launch->script ? g_bytes_get_data(launch->script, &size) : NULL;
    if (!size)
        return true;
    /* O_TRUNC would make ext4 write the file out when it is closed. */
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    return (fd >= 0 && write_fully(fd, script, size) == size &&
            (lseek(fd, 0, SEEK_END) == (off_t)size || ftruncate(fd, (off_t)size) == 0)) ||
           fail_errno(error, "cannot write %s", path);
}

/* Reads the `#!` line as the kernel does, so that the script may lie on a noexec filesystem. */
static GStrv command_of(const Launch *launch, const char *script_path)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    size_t size = 0;
    const char *script = launch->script ? g_bytes_get_data(launch->script, &size) : NULL;
    if (size >= 2) {
        g_autofree char *line = g_strndup(script + 2, MIN(size - 2, MAX_FIRST_LINE));
        line[strcspn(line, "\n")] = '\0';
        g_auto(GStrv) parts = g_strsplit_set(g_strstrip(line), " \t", 2);
        g_strv_builder_add(words, parts[0] ? parts[0] : "/bin/sh");
        if (parts[0] && parts[1])
            g_strv_builder_add(words, g_strchug(parts[1]));
        g_strv_builder_add(words, script_path);
    }
    for (char **word = launch->arguments; word && *word; word++)
        g_strv_builder_add(words, *word);
    return g_strv_builder_end(words);
}

/* Borrows the launch's texts, but for those in `added`. */
static char **environment_of(const Launch *launch, char *const *added)
{
    GPtrArray *all = g_ptr_array_new();
    for (char **entry = launch->environment; entry && *entry; entry++) {
        bool replaced = false;
        for (char *const *other = added; *other; other++)
            replaced |= strncmp(*entry, *other, strcspn(*other, "=") + 1) == 0;
        if (!replaced)
            g_ptr_array_add(all, *entry);
    }
    for (; *added; added++)
        g_ptr_array_add(all, *added);
    g_ptr_array_add(all, NULL);
    return (char **)g_ptr_array_free(all, false);
}

static void read_cpus(Child *child)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(cpus, child->process->cpus);
    for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0 && cpu < MAX_CPUS; cpu = hwloc_bitmap_next(cpus, cpu))
        CPU_SET_S(cpu, sizeof child->cpus, child->cpus);
    hwloc_bitmap_free(cpus);
}

IN_CHILD static int give_up(pid_t pid, Stage stage)
{
    if (!failure->pid) {
        failure->stage = stage;
        failure->code = errno;
        failure->pid = pid;
    }
    return EXIT_FAILURE;
}

IN_CHILD static bool redirect(int target, const char *path, int flags)
{
    int fd = open(path ? path : "/dev/null", flags | O_NOCTTY | O_CLOEXEC, 0666);
    return fd >= 0 && dup2(fd, target) == target;
}

IN_CHILD static bool redirect_output(int target, const char *path, bool truncate)
{
    return redirect(target, path, O_WRONLY | O_CREAT | O_APPEND | (truncate ? O_TRUNC : 0));
}

/* A limit that this process may not raise so far goes as far as it may. */
IN_CHILD static void apply_limit(const Limit *limit)
{
    struct rlimit wanted = {(rlim_t)limit->soft, (rlim_t)limit->hard}, own;
    int resource = (int)limit->resource;
    if (setrlimit(resource, &wanted) != 0 && getrlimit(resource, &own) == 0) {
        own.rlim_cur = MIN(wanted.rlim_cur, own.rlim_max);
        setrlimit(resource, &own);
    }
}

/* Returns the stage that failed, or AT_EXEC. */
IN_CHILD static Stage prepare(const Child *child)
{
    const Launch *launch = child->launch;
    const Process *process = child->process;
    setsid();
    umask(launch->umask);
    setpriority(PRIO_PROCESS, 0, (int)launch->nice);
    if (process->cpus && sched_setaffinity(0, sizeof child->cpus, child->cpus) != 0)
        return AT_BIND;
    if (launch->workdir && chdir(launch->workdir) != 0)
        return AT_WORKDIR;
    if (!redirect(STDIN_FILENO, process->input, O_RDONLY))
        return AT_INPUT;
    if (!redirect_output(STDOUT_FILENO, process->output, process->truncate_output))
        return AT_OUTPUT;
    if (g_strcmp0(process->output, process->error) == 0)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    else if (!redirect_output(STDERR_FILENO, process->error, process->truncate_error))
        return AT_ERROR;
    EACH(Limit, limit, launch->limits)
        apply_limit(limit);
    return AT_EXEC;
}

IN_CHILD static int become(void *data)
{
    Child *child = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(child->hurried);
    Stage stage = prepare(child);
    int code = errno;
    alarm(0);
    errno = code;
    child->prepared = true;
    if (stage != AT_EXEC)
        return give_up(getpid(), stage);
    if (child->launch->stop_on_exec && ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        return give_up(getpid(), AT_TRACE);
    execve(child->arguments[0], child->arguments, child->environment);
    return give_up(getpid(), AT_EXEC);
}

static pid_t start_child(Child *child, bool hurried)
{
    _Alignas(16) static char stack[STACK_BYTES];
    child->hurried = hurried;
    return clone(become, stack + sizeof stack, SIGCHLD | (hurried ? CLONE_VM | CLONE_VFORK : 0), child);
}

pid_t spawn_process(const Launch *launch, guint rank, const char *script_path)
{
    static bool slow;
    if (!failure)
        failure = mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (failure == MAP_FAILED)
        g_error("out of memory");
    if (rank == 0) {
        failure->pid = 0;
        slow = false;
    }

    g_autofree char *mark = g_strconcat(RUN_MARK "=", launch->key, NULL);
    g_autofree char *number = launch->ranked ? g_strdup_printf("JOBFS_RANK=%u", rank) : NULL;
    g_autofree char *size = launch->ranked ? g_strdup_printf("JOBFS_SIZE=%u", launch->processes->len) : NULL;
    g_autofree char **environment = environment_of(launch, (char *[]){mark, number, size, NULL});
    g_auto(GStrv) arguments = command_of(launch, script_path);
    Child child = {launch, launch->processes->pdata[rank], arguments, environment, .prepared = false};
    if (child.process->cpus)
        read_cpus(&child);

    pid_t pid = start_child(&child, !slow);
    if (pid > 0 && !slow && !child.prepared) {
        /* Its alarm ended it while it waited for a pipe or a server. The next may take its time. */
        waitpid(pid, NULL, 0);
        slow = true;
        pid = start_child(&child, false);
    }
    if (pid < 0)
        give_up(pid, AT_FORK);
    return pid;
}

char *spawn_failure(const Launch *launch, guint rank, pid_t pid)
{
    if (failure->pid != pid)
        return NULL;
    const Process *process = launch->processes->pdata[rank];
    g_auto(GStrv) command = command_of(launch, "");
    const char *const words[][2] = {
        [AT_FORK] = {"start", "a process"},        [AT_BIND] = {"bind to CPUs", process->cpus},
        [AT_WORKDIR] = {"enter", launch->workdir}, [AT_INPUT] = {"read", process->input},
        [AT_OUTPUT] = {"write", process->output},  [AT_ERROR] = {"write", process->error},
        [AT_TRACE] = {"stop", command[0]},         [AT_EXEC] = {"run", command[0]},
    };
    const char *const *said = words[failure->stage];
    return g_strdup_printf("cannot %s %.1000s: %s", said[0], said[1], g_strerror(failure->code));
}
