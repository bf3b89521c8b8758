/* jobfs-supervisor SCRIPT_PATH: takes launches from its owner, one after another.
 *
 * The result file gets a claim before a run starts and the final report when it has ended. So a file without
 * the claim proves that the run never started, and a claim alone means that its result is lost. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"
#include "backends/supervisor/run.h"
#include "backends/supervisor/spawn.h"

/* Many runs are over in this time, and then one report does for both their start and their end. */
#define SHORT_RUN_MS 10

static int owner = OWNER_FD;
static int quiet_ms = -1; /* how much longer the news of a start is kept back */

static void hang_up(void)
{
    close(owner);
    owner = -1;
}

static void tell(unsigned type, const Record *report)
{
    if (owner >= 0 && !frame_write(owner, type, report))
        hang_up();
}

/* Takes the space for the result now, so that a disk that fills up meanwhile cannot lose it. */
static bool reserve_space(const Launch *launch)
{
    static off_t reserved;
    off_t needed = 4096;
    EACH(Process, process, launch->processes)
        needed += 512 + (process->cpus ? (off_t)strlen(process->cpus) : 0);
    if (needed > reserved && (errno = posix_fallocate(RESULT_FD, 0, needed)))
        return false;
    reserved = MAX(reserved, needed);
    return true;
}

static void begin(const Launch *launch, const char *script_path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Record) claim = record_new();
    claim->tag = g_strdup(launch->key);
    claim->state = STATE_STARTING;
    claim->started = g_get_real_time() / G_USEC_PER_SEC;
    if (spawn_save_script(launch, script_path, &error) &&
        (!reserve_space(launch) || lseek(RESULT_FD, 0, SEEK_SET) ||
         !frame_write(RESULT_FD, FRAME_REPORT, claim)))
        fail_errno(&error, "cannot record the start");
    if (!error) {
        run_begin(launch, 0, launch->processes->len, script_path);
        return;
    }
    claim->state = STATE_PENDING;
    claim->reason = g_strdup(error->message);
    tell(FRAME_REPORT, claim);
}

static void pass_on_news(void)
{
    const Record *report = run_report();
    quiet_ms = report->state == STATE_RUNNING && report->wall_ms < SHORT_RUN_MS
                   ? SHORT_RUN_MS - (int)report->wall_ms
                   : -1;
    if (quiet_ms >= 0 || !run_take_news())
        return;
    if (!run_is_live())
        frame_write(RESULT_FD, FRAME_REPORT, report);
    tell(FRAME_REPORT, report);
}

static void listen_to_owner(const char *script_path)
{
    g_auto(Frame) frame = {0};
    if (!frame_read(owner, &frame)) {
        hang_up();
    } else if (frame.type == FRAME_LAUNCH && !run_is_live()) {
        g_autoptr(Launch) launch = shape_unpack(&launch_shape, frame.body);
        begin(launch, script_path);
    } else if (frame.type == FRAME_ORDER) {
        g_autoptr(Order) order = shape_unpack(&order_shape, frame.body);
        run_obey(order);
        tell(FRAME_ANSWER, run_report());
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || fcntl(RESULT_FD, F_GETFD) < 0) {
        g_printerr("jobfs-supervisor is started by the backends of jobfs, not by hand\n");
        return EXIT_FAILURE;
    }
    setsid();
    for (int fd = OWNER_FD; fd <= RESULT_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    socket_limit_waits(owner);
    run_prepare();

    for (bool wanted = true; run_is_live() || (wanted && owner >= 0);) {
        /* A new owner is let in only when all that the last one sent has been read. */
        struct pollfd fds[2] = {[1] = {.fd = owner >= 0 ? owner : LISTENER_FD, .events = POLLIN}};
        wanted = run_wait(fds, G_N_ELEMENTS(fds), quiet_ms);
        pass_on_news();
        if (!fds[1].revents)
            continue;
        if (fds[1].fd == LISTENER_FD) {
            owner = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
            socket_limit_waits(owner);
            tell(FRAME_REPORT, run_report());
        } else if (owner >= 0 && (wanted || run_is_live())) {
            listen_to_owner(argv[1]);
        }
        pass_on_news();
    }
    return EXIT_SUCCESS;
}
