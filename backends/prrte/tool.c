/* jobfs-pmix URI: a PMIx tool that spawns what it is asked to, and tells of ends. It lasts as long as
 * its connection, so libpmix's threads, blocking calls and growth stay out of the queue.
 *
 * It never asks the runtime to signal or kill: PRRTE 3.0 sends a signal to the ranks of all its jobs, and
 * stands still for half a second at each kill. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pmix_tool.h>
#include <sys/socket.h>

#include "backends/protocol/program.h"
#include "backends/prrte/notice.h"
#include "backends/supervisor/frames.h"

#define LOWEST_FREE_DESCRIPTORS 64
#define PRINT_MICROSECONDS (30 * G_USEC_PER_SEC)

static int connection = -1;
static GMutex telling;
static GAsyncQueue *printed;  /* of text */
static GPtrArray *early_news; /* of Notice, until the first has been told */

/* Neither end of the connection turns off Nagle's algorithm, so the runtime's next message would wait 40 ms
 * for the acknowledgement of this one. */
static void hurry(int option)
{
    setsockopt(connection, IPPROTO_TCP, option, &(int){1}, sizeof(int));
}

static void find_connection(void)
{
    for (int fd = TOOL_SOCKET + 1; fd < LOWEST_FREE_DESCRIPTORS && connection < 0; fd++) {
        struct sockaddr_storage peer = {0};
        if (getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.ss_family != AF_UNIX)
            connection = fd;
    }
    hurry(TCP_NODELAY);
}

static void write_notice(const Notice *notice)
{
    if (!frame_write(TOOL_SOCKET, 0, notice) || (notice->kind == NOTICE_ATTACHED && notice->error))
        _exit(EXIT_FAILURE);
}

static void tell(const Notice *notice)
{
    hurry(TCP_QUICKACK);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&telling);
    if (early_news && notice->kind != NOTICE_ATTACHED) {
        g_ptr_array_add(early_news, shape_ref(notice));
        return;
    }
    write_notice(notice);
    EACH(Notice, early, early_news)
        write_notice(early);
    g_clear_pointer(&early_news, g_ptr_array_unref);
}

static void insist(pmix_status_t status, const char *failure)
{
    if (status == PMIX_SUCCESS)
        return;
    g_autoptr(Notice) notice = notice_new();
    notice->error = g_strdup_printf("%s (%s)", failure, PMIx_Error_string(status));
    tell(notice);
}

static void on_event(size_t handler G_GNUC_UNUSED, pmix_status_t event,
                     const pmix_proc_t *source G_GNUC_UNUSED, pmix_info_t info[], size_t count,
                     pmix_info_t *results G_GNUC_UNUSED, size_t result_count G_GNUC_UNUSED,
                     pmix_event_notification_cbfunc_fn_t done, void *data)
{
    if (event == PMIX_ERR_LOST_CONNECTION)
        _exit(EXIT_FAILURE);
    g_autoptr(Notice) notice = notice_new();
    notice->kind = NOTICE_ENDED;
    for (size_t i = 0; i < count; i++) {
        const pmix_value_t *value = &info[i].value;
        if (PMIX_CHECK_KEY(&info[i], PMIX_JOB_TERM_STATUS))
            notice->code = value->data.status;
        if (PMIX_CHECK_KEY(&info[i], PMIX_EVENT_AFFECTED_PROC)) {
            shape_set_text(&notice->job, value->data.proc->nspace);
            notice->rank = value->data.proc->rank < PMIX_RANK_VALID ? (gint64)value->data.proc->rank : -1;
        }
    }
    tell(notice);
    if (done)
        done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

/* What libpmix borrows until a spawn is answered. */
typedef struct {
    Spawn *spawn;
    pmix_app_t app;
    pmix_info_t hosts, job[7];
} Request;

static Request *request_new(const Spawn *spawn, bool probe)
{
    static const bool no = false;
    Request *request = g_new0(Request, 1);
    request->spawn = shape_ref(spawn);
    /* The queue has counted the slots, and a step shares them with its job's script. Each rank binds itself.
     */
    PMIx_Info_load(&request->job[0], PMIX_MAPBY, probe ? "slot:oversubscribe" : "seq:oversubscribe",
                   PMIX_STRING);
    PMIx_Info_load(&request->job[1], PMIX_BINDTO, "none", PMIX_STRING);
    PMIx_Info_load(&request->job[2], PMIX_ABORT_NON_ZERO_TERM, &no, PMIX_BOOL);
    PMIx_Info_load(&request->job[3], PMIX_FWD_STDOUT, &no, PMIX_BOOL);
    PMIx_Info_load(&request->job[4], PMIX_FWD_STDERR, &no, PMIX_BOOL);
    PMIx_Info_load(&request->job[5], PMIX_STDIN_TGT, "none", PMIX_STRING);
    PMIx_Info_load(&request->job[6], PMIX_DISPLAY_ALLOCATION, &probe, PMIX_BOOL);
    request->app = (pmix_app_t){.cmd = spawn->command[0], .argv = spawn->command, .cwd = "/", .maxprocs = 1};
    if (!probe) {
        g_autofree char *hosts = g_strjoinv(",", spawn->hosts);
        PMIx_Info_load(&request->hosts, PMIX_HOST, hosts, PMIX_STRING);
        request->app.info = &request->hosts;
        request->app.ninfo = 1;
        request->app.maxprocs = (int)g_strv_length(spawn->hosts);
    }
    return request;
}

static void request_free(Request *request)
{
    PMIX_INFO_DESTRUCT(&request->hosts);
    for (size_t i = 0; i < G_N_ELEMENTS(request->job); i++)
        PMIX_INFO_DESTRUCT(&request->job[i]);
    shape_unref(request->spawn);
    g_free(request);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

static void on_spawned(pmix_status_t status, pmix_nspace_t job, void *data)
{
    g_autoptr(Request) request = data;
    /* The runtime may have carried it out. The runner finds that out as it does after a restart. */
    if (status == PMIX_ERR_UNREACH)
        _exit(EXIT_FAILURE);
    g_autoptr(Notice) notice = notice_new();
    notice->kind = NOTICE_SPAWNED;
    notice->key = g_strdup(request->spawn->key);
    notice->job = g_strndup(job, PMIX_MAX_NSLEN);
    notice->error = status == PMIX_SUCCESS ? NULL : g_strdup(PMIx_Error_string(status));
    tell(notice);
}

static void on_output(size_t handler G_GNUC_UNUSED, pmix_iof_channel_t channel G_GNUC_UNUSED,
                      pmix_proc_t *source G_GNUC_UNUSED, pmix_byte_object_t *bytes,
                      pmix_info_t info[] G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    hurry(TCP_QUICKACK);
    if (bytes && bytes->size)
        g_async_queue_push(printed, g_strndup(bytes->bytes, bytes->size));
}

static GPtrArray *read_hosts(const char *allocation)
{
    GPtrArray *hosts = shape_list();
    g_autoptr(GRegex) row =
        g_regex_new("^\\s*(\\S+): slots=(\\d{1,6}) .*state=(\\w+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, allocation, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        Node *host = node_new();
        host->name = g_strdup(parts[1]);
        host->cpus = g_ascii_strtoll(parts[2], NULL, 10);
        host->state = g_str_equal(parts[3], "DOWN") ? NODE_DOWN : NODE_IDLE;
        g_ptr_array_add(hosts, host);
    }
    return hosts;
}

/* No query gives the slots of each host, but the runtime prints them for a job that asks. */
static GPtrArray *list_hosts(void)
{
    g_autoptr(Spawn) spawn = spawn_new();
    g_autofree char *program = program_path("rank");
    spawn->command = g_strdupv((char *[]){program, NULL});
    g_autoptr(Request) request = request_new(spawn, true);
    pmix_proc_t all = {.rank = PMIX_RANK_WILDCARD};
    insist(PMIx_Spawn(request->job, G_N_ELEMENTS(request->job), &request->app, 1, all.nspace),
           "it cannot start jobfs-rank");
    hurry(TCP_QUICKACK);
    pmix_status_t status = PMIx_IOF_pull(&all, 1, NULL, 0, PMIX_FWD_STDOUT_CHANNEL, on_output, NULL, NULL);
    insist(MIN(status, PMIX_SUCCESS), "it passes on no output");
    hurry(TCP_QUICKACK);
    g_autofree char *allocation = g_async_queue_timeout_pop(printed, PRINT_MICROSECONDS);
    GPtrArray *hosts = read_hosts(allocation ?: "");
    insist(hosts->len ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, "it lists no host");
    return hosts;
}

static GStrv list_jobs(void)
{
    pmix_query_t query = {.keys = (char *[]){PMIX_QUERY_NAMESPACES, NULL}};
    pmix_info_t *answers = NULL;
    size_t count = 0;
    insist(PMIx_Query_info(&query, 1, &answers, &count), "it does not list its jobs");
    bool listed = count && answers[0].value.type == PMIX_STRING && answers[0].value.data.string;
    GStrv jobs = g_strsplit(listed ? answers[0].value.data.string : "", ",", -1);
    PMIX_INFO_FREE(answers, count);
    return jobs;
}

static void attach(const char *uri)
{
    pmix_info_t server = {0};
    PMIx_Info_load(&server, PMIX_SERVER_URI, uri, PMIX_STRING);
    pmix_proc_t self;
    insist(PMIx_tool_init(&self, &server, 1), "nothing answers there; the file may be stale");
    PMIX_INFO_DESTRUCT(&server);
    find_connection();

    /* Only a handler for this very code is told of the ends that came before it. */
    pmix_status_t events[] = {PMIX_EVENT_JOB_END, PMIX_ERR_LOST_CONNECTION};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        pmix_status_t status = PMIx_Register_event_handler(&events[i], 1, NULL, 0, on_event, NULL, NULL);
        insist(MIN(status, PMIX_SUCCESS), "it sends no events");
    }
    g_autoptr(Notice) notice = notice_new();
    notice->hosts = list_hosts();
    notice->jobs = list_jobs();
    tell(notice);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        g_printerr("jobfs-pmix is started by jobfs-prrte, not by hand\n");
        return EXIT_FAILURE;
    }
    printed = g_async_queue_new();
    early_news = shape_list();
    attach(argv[1]);
    for (Spawn *spawn; (spawn = frame_read_as(TOOL_SOCKET, &spawn_shape)); shape_unref(spawn)) {
        Request *request = request_new(spawn, false);
        pmix_status_t status =
            PMIx_Spawn_nb(request->job, G_N_ELEMENTS(request->job), &request->app, 1, on_spawned, request);
        if (status != PMIX_SUCCESS)
            on_spawned(status, (pmix_nspace_t){0}, request);
    }
    /* PMIx_tool_finalize() would wait for a runtime that is frozen. */
    _exit(EXIT_SUCCESS);
}
