/* Runs requests on threads, and answers for them when the controller is silent. */
#include "backends/slurm/request.h"

#include <string.h>

#include "backends/slurm/release.h"

#define WATCH_MS 100
#define SLOW (400 * G_TIME_SPAN_MILLISECOND) /* a silence that is worth a ping */
/* A ping takes no locks, so even a busy controller is quick. */
#define PING_DEADLINE (2 * G_TIME_SPAN_SECOND)
#define PING_PAUSE G_TIME_SPAN_SECOND
#define FIRST_PAUSE (20 * G_TIME_SPAN_MILLISECOND)
#define MOST_PATIENCE (8 * G_TIME_SPAN_SECOND)

struct Request {
    GList link; /* in `open` until it is answered */
    Lane lane;
    Ticket ticket;
    Work work;
    const void *body;
    gint64 arrived;
    bool committed, answered;
};

static const int lane_threads[LANE_COUNT] = {
    [LANE_SUBMIT] = 1, [LANE_CONTROL] = 4, [LANE_LISTING] = 1, [LANE_LOOKUP] = 4};
static GThreadPool *lanes[LANE_COUNT];

static GMutex lock; /* guards the rest, and each request's flags */
static GCond changed;
static GQueue open_requests;
static bool watching, pinging;
static gint64 heard, pinged;
static int outage; /* the Slurm error that shows the controller to be down, or 0 */

#define LOCKED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock)

static const struct {
    int slurm, code;
} codes[] = {
    {SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR, EHOSTDOWN},
    {SLURM_COMMUNICATIONS_CONNECTION_ERROR, EHOSTDOWN},
    {SLURM_PROTOCOL_VERSION_ERROR, EHOSTDOWN},
    {ESLURM_IN_STANDBY_MODE, EHOSTDOWN},
    {SLURMCTLD_COMMUNICATIONS_SEND_ERROR, ANSWER_LOST},
    {SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR, ANSWER_LOST},
    {SLURMCTLD_COMMUNICATIONS_SHUTDOWN_ERROR, ANSWER_LOST},
    {SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT, ANSWER_LOST},
    {SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT, ANSWER_LOST},
    {SLURM_PROTOCOL_AUTHENTICATION_ERROR, ANSWER_LOST},
    {SLURM_UNEXPECTED_MSG_ERROR, ANSWER_LOST},
    {ECONNRESET, ANSWER_LOST},
    {ENOTCONN, ANSWER_LOST},
    {EPIPE, ANSWER_LOST},
    {ESLURM_ACCESS_DENIED, EPERM},
    {ESLURM_USER_ID_MISSING, EPERM},
    {EACCES, EPERM},
    {EPERM, EPERM},
    {ESLURM_ALREADY_DONE, ESRCH},
    {ESLURM_INVALID_JOB_ID, ESRCH},
    {ESLURM_JOB_FINISHED, ESRCH},
    {ESLURM_TRANSITION_STATE_NO_UPDATE, EBUSY},
    {ESLURM_JOB_PENDING, EBUSY},
    {ESLURM_JOB_NOT_PENDING, EBUSY},
    {ESLURM_JOB_NOT_RUNNING, EBUSY},
    {ESLURM_JOB_NOT_PENDING_NOR_RUNNING, EBUSY},
    {ESLURM_JOB_SUSPENDED, EBUSY},
    {ESLURM_JOB_NOT_SUSPENDED, EBUSY},
    {ESLURM_NODES_BUSY, EBUSY},
    {ESLURM_INVALID_NODE_STATE, EBUSY},
    {ESLURM_RESERVATION_BUSY, EBUSY},
    {ESLURM_RESERVATION_OVERLAP, EBUSY},
    {EAGAIN, EBUSY},
    {ESLURM_DISABLED, ENOTSUP},
    {ESLURM_NOT_SUPPORTED, ENOTSUP},
    {ESLURM_BATCH_ONLY, ENOTSUP},
    {ESLURM_JOB_SCRIPT_MISSING, ENOTSUP},
};

static int code_of(int slurm)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (codes[i].slurm == slurm)
            return codes[i].code;
    /* Numbers below those of the controller's refusals come from the socket or the protocol. */
    return slurm == 0 ? 0 : slurm < ESLURM_INVALID_PARTITION_NAME && slurm != EINVAL ? ANSWER_LOST : EINVAL;
}

static bool is_outage(int code)
{
    return code == EHOSTDOWN || code == ANSWER_LOST;
}

int request_code_in(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (is_outage(codes[i].code) && strstr(text, slurm_strerror(codes[i].slurm)))
            return codes[i].code;
    return EINVAL;
}

static bool fail_as(int slurm, GError **error)
{
    g_autofree char *library = release_name();
    /* A controller turns away a client whose release is newer than its own, or too old, in one of these ways.
     */
    bool unauthenticated = slurm == SLURM_PROTOCOL_AUTHENTICATION_ERROR;
    if (unauthenticated || slurm == SLURM_PROTOCOL_VERSION_ERROR ||
        slurm == SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT)
        return fail(error, code_of(slurm),
                    "%s; %sthe controller may not match libslurm %s: if Slurm was upgraded, rebuild jobfs",
                    slurm_strerror(slurm), unauthenticated ? "MUNGE may be down, or " : "", library);
    return fail(error, code_of(slurm), "%s", slurm_strerror(slurm));
}

bool request_check(int returned, GError **error)
{
    int slurm = release_error(returned);
    LOCKED;
    outage = is_outage(code_of(slurm)) && !release_is_backoff(slurm) ? slurm : 0;
    if (!outage) {
        heard = g_get_monotonic_time();
        g_cond_broadcast(&changed);
    }
    return slurm == 0 || fail_as(slurm, error);
}

static bool close_request(Request *request)
{
    if (request->answered)
        return false;
    request->answered = true;
    g_queue_unlink(&open_requests, &request->link);
    return true;
}

static bool answer(Request *request, const char *id, char **words, const GError *error)
{
    if (!close_request(request))
        return false;
    g_autoptr(Result) result = result_new();
    result->id = g_strdup(id);
    result->words = g_strdupv(words);
    if (error) {
        bool lost = error_number(error) == ANSWER_LOST;
        result->outcome = lost && request->committed ? OUTCOME_UNKNOWN : OUTCOME_REFUSED;
        result->code = lost ? EHOSTDOWN : error_number(error);
        result->message = g_strdup(error->message);
    }
    serve_result(request->ticket, result);
    return true;
}

bool request_answer(Request *request, const char *id, const GError *error)
{
    LOCKED;
    return answer(request, id, NULL, error);
}

void request_answer_words(Request *request, char **words, const GError *error)
{
    LOCKED;
    answer(request, NULL, words, error);
}

bool request_take_over(Request *request, Ticket *ticket)
{
    LOCKED;
    *ticket = request->ticket;
    return close_request(request);
}

bool request_commit(Request *request)
{
    LOCKED;
    while (outage && !request->answered)
        g_cond_wait(&changed, &lock);
    request->committed = !request->answered;
    return request->committed;
}

static void *ping(void *data G_GNUC_UNUSED)
{
    for (uint32_t i = 0; i < slurm_conf.control_cnt; i++)
        if (request_check(slurm_ping((int)i), NULL))
            break;
    LOCKED;
    pinging = false;
    return NULL;
}

/* A submission outlasts a short outage, as it would with sbatch, however long it has been queued. One that
 * is under way is left to find out whether it arrived. */
static bool is_hopeless(const Request *request, gint64 now)
{
    if (request->lane != LANE_SUBMIT)
        return now - request->arrived > SLOW;
    return !request->committed &&
           now - MAX(request->arrived, heard) > slurm_conf.msg_timeout * G_TIME_SPAN_SECOND;
}

static void abandon(gint64 now)
{
    g_autoptr(GError) refused = NULL;
    fail_as(outage, &refused);
    g_prefix_error(&refused, "Slurm's controller is not answering: ");
    g_autoptr(GError) lost = g_error_new_literal(JOBFS_ERROR, ANSWER_LOST, refused->message);
    EACH_LINK(Request, request, open_requests.head)
        if (is_hopeless(request, now))
            answer(request, NULL, NULL, lost);
    g_cond_broadcast(&changed);
}

static gboolean watch(void *data G_GNUC_UNUSED)
{
    LOCKED;
    const Request *oldest = g_queue_peek_head(&open_requests);
    watching = oldest != NULL;
    if (!oldest)
        return G_SOURCE_REMOVE;
    gint64 now = g_get_monotonic_time();
    bool silent = now - MAX(heard, oldest->arrived) > SLOW;
    /* A ping comes first after a quiet spell, since the last failure may be long past. */
    if (!pinging && (outage ? now - pinged > PING_PAUSE || pinged < oldest->arrived
                            : silent && now - pinged > 2 * PING_PAUSE)) {
        pinging = true;
        pinged = now;
        g_thread_unref(g_thread_new("ping", ping, NULL));
    }
    if (pinging && now - MAX(pinged, heard) > PING_DEADLINE)
        outage = outage ?: SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT;
    if (outage)
        abandon(now);
    return G_SOURCE_CONTINUE;
}

static void run(void *task, void *data G_GNUC_UNUSED)
{
    g_autofree Request *request = task;
    g_mutex_lock(&lock);
    bool wanted = !request->answered;
    g_mutex_unlock(&lock);
    if (wanted)
        request->work(request, request->body);
    shape_unref(request->body);
}

void request_start(Lane lane, Ticket ticket, Work work, const void *body)
{
    Request *request = g_new(Request, 1);
    *request = (Request){.link.data = request,
                         .lane = lane,
                         .ticket = ticket,
                         .work = work,
                         .body = shape_ref(body),
                         .arrived = g_get_monotonic_time()};
    if (!lanes[lane])
        lanes[lane] = g_thread_pool_new(run, NULL, lane_threads[lane], TRUE, NULL);
    g_mutex_lock(&lock);
    g_queue_push_tail_link(&open_requests, &request->link);
    if (!watching)
        g_timeout_add(WATCH_MS, watch, NULL);
    watching = true;
    g_mutex_unlock(&lock);
    g_thread_pool_push(lanes[lane], request, NULL);
}

bool patience_pause(Patience *patience)
{
    if (patience->waited >= MOST_PATIENCE)
        return false;
    gint64 pause = CLAMP(patience->waited, FIRST_PAUSE, G_TIME_SPAN_SECOND);
    g_usleep(pause);
    patience->waited += pause;
    return true;
}
