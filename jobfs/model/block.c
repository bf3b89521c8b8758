/* Defines and changes blocks. */
#include "jobfs/model/block.h"

#include <string.h>
#include <unistd.h>

#include "backends/options/options.h"
#include "backends/options/values.h"
#include "jobfs/base/config.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/history.h"
#include "jobfs/model/node.h"
#include "jobfs/model/verb.h"
#include "jobfs/store/store.h"

#define MAX_BLOCKS 10000
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

GHashTable *blocks;

Block *block_find(const char *name)
{
    return g_hash_table_lookup(blocks, name);
}

static void clear(Subject *subject)
{
    shape_unref(as_block(subject)->row);
    shape_unref(as_block(subject)->requester);
}

Block *block_add(gint64 key, User *creator, BlockRow *row)
{
    Block *block = subject_new(sizeof(Block), KIND_BLOCK, key, creator, clear);
    block->row = row;
    block->state = "free";
    row->key = block->subject.key;
    row->uid = creator->uid;
    g_hash_table_insert(blocks, row->name, block);
    blocks_review();
    return block;
}

Block *block_restore(const BlockRow *stored)
{
    BlockRow *row = shape_copy(stored);
    row->name = row->name ? row->name : g_strdup("");
    row->phase = CLAMP(row->phase, 0, PHASE_COUNT - 1);
    Block *block = block_add(row->key, user_get(row->uid, NULL), row);
    history_restore(&block->subject, row->events);
    block->state = NULL;
    return block;
}

void block_save(Block *block, unsigned aspects)
{
    g_autoptr(BlockRow) row = shape_copy(block->row);
    shape_set_text(&row->events, block->subject.history ? block->subject.history->str : NULL);
    if (!block->subject.gone)
        store_put(TABLE_BLOCKS, row);
    subject_touch(&block->subject, aspects | BIT(ASPECT_INFO));
    blocks_review();
}

void block_drop(Block *block)
{
    g_autoptr(BlockRow) row = shape_copy(block->row);
    store_delete(TABLE_BLOCKS, row);
    ledger_save();
    g_hash_table_remove(blocks, row->name);
    subject_remove(&block->subject);
}

bool block_names_user(const Block *block, const User *user)
{
    return user->name && block->row->users &&
           g_strv_contains((const char *const *)block->row->users, user->name);
}

bool block_has_user(const Block *block, const User *user)
{
    /* Who may use a reservation that was made by other means, by account or group, is the scheduler's to say.
     */
    return block->row->foreign || block_names_user(block, user);
}

Control *block_control(const BlockRow *row, Verb verb)
{
    Control *control = control_new();
    control->verb = verb;
    control->ids = g_strdupv((char *[]){row->name, NULL});
    control->nodes = g_strdup(row->nodes);
    control->users = g_strdupv(row->users);
    control->seconds = row->time_limit;
    return control;
}

static bool is_plain_name(const char *name)
{
    return *name && *name != '.' && *name != '-' && !name[strspn(name, NAME_CHARACTERS)];
}

static bool check_image(const char *image, GError **error)
{
    if (!is_plain_name(image))
        return fail(error, EINVAL, "%s is not the name of an image: give the base name of a program in %s",
                    image, config.images);
    g_autofree char *path = g_build_filename(config.images, image, NULL);
    return (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0) ||
           fail(error, EINVAL, "there is no image %s in %s", image, config.images);
}

/* A change that a user has asked for. It is tried on `draft`, and made if the scheduler agrees. */
typedef struct Request Request;
struct Request {
    Block *block;
    BlockRow *draft;
    const Identity *identity;
    bool (*make)(Request *request, const Result *result, GError **error);
    Aspect aspect;
    bool now;
    Done done;
    void *data;
};

static void on_checked(void *data, const Result *result, const GError *refusal)
{
    g_autofree Request *request = data;
    g_autoptr(GError) error = refusal ? g_error_copy(refusal) : NULL;
    if (!error && request->block && request->block->subject.gone)
        fail(&error, ENOENT, "the block has been removed");
    if (!error && request->make(request, result, &error))
        store_flush(request->done, request->data);
    else
        request->done(request->data, error);
    subject_unref(request->block);
    shape_unref(request->draft);
    shape_unref(request->identity);
}

/* Takes over the request's draft. A reservation that stands is changed with it, if `reserve` says so. */
static void ask(Request request, bool reserve)
{
    g_autoptr(Control) control =
        block_control(request.draft, reserve ? VERB_BLOCK_RESERVE : VERB_BLOCK_CHECK);
    if (!reserve && request.aspect != ASPECT_NODES)
        shape_set_text(&control->nodes, NULL);
    if (!reserve && request.aspect != ASPECT_USERS)
        g_clear_pointer(&control->users, g_strfreev);
    request.block = request.block ? subject_ref(request.block) : NULL;
    request.identity = shape_ref(request.identity);
    machine_control(control, request.identity, on_checked, g_memdup2(&request, sizeof request));
}

static bool is_free(const Block *block, GError **error)
{
    bool idle = block->row->phase == PHASE_FREE || block->row->phase == PHASE_ERROR;
    if (idle && !block->subject.set->live.length && !block->row->boot_asked)
        return true;
    return fail(error, EBUSY, "block %s is %s; free it first", block->row->name,
                idle ? "about to boot" : block->state);
}

static bool make_block(Request *request, const Result *result G_GNUC_UNUSED, GError **error)
{
    User *creator = user_get(request->identity->uid, NULL);
    if (block_find(request->draft->name))
        return fail(error, EEXIST, "there is a block or reservation of this name");
    request->draft->users = g_strdupv((char *[]){creator->name, NULL});
    block_save(block_add(0, creator, shape_ref(request->draft)), 0);
    return true;
}

void block_define(const char *name, const Identity *identity, Done done, void *data)
{
    if (!link_supports("blocks")) {
        done_fail(done, data, ENOTSUP, "the %s backend has no blocks", config.backend);
    } else if (!is_plain_name(name)) {
        done_fail(done, data, EINVAL, "a block's name is made of letters, digits, '_', '-' and '.'");
    } else if (g_hash_table_size(blocks) >= MAX_BLOCKS) {
        done_fail(done, data, EDQUOT, "there are %d blocks already", MAX_BLOCKS);
    } else {
        BlockRow *draft = block_row_new();
        draft->name = g_strdup(name);
        user_remember(user_get(identity->uid, NULL), identity);
        ask((Request){NULL, draft, identity, make_block, .done = done, .data = data}, false);
    }
}

static bool make_removal(Request *request, const Result *result G_GNUC_UNUSED, GError **error)
{
    if (!is_free(request->block, error))
        return false;
    block_drop(request->block);
    return true;
}

void block_remove(Block *block, const Identity *identity, Done done, void *data)
{
    ask((Request){block, shape_copy(block->row), identity, make_removal, .done = done, .data = data}, false);
}

static void swap_pointers(void *a, void *b)
{
    void *kept = *(void **)a;
    *(void **)a = *(void **)b;
    *(void **)b = kept;
}

static bool make_change(Request *request, const Result *result, GError **error)
{
    Block *block = request->block;
    BlockRow *row = block->row, *draft = request->draft;
    if (request->aspect != ASPECT_USERS && !is_free(block, error))
        return false;
    if (request->aspect == ASPECT_NODES) {
        swap_pointers(&row->nodes, &draft->nodes);
        g_strfreev(row->units);
        row->units = row->nodes ? g_strdupv(result->words) : NULL;
    } else if (request->aspect == ASPECT_IMAGE) {
        swap_pointers(&row->image, &draft->image);
    } else {
        swap_pointers(&row->users, &draft->users);
        EACH_LINK(Job, job, block->subject.set->live.head)
            if (!block_has_user(block, job->subject.owner) && state_is_waiting(job->latest->state))
                gate_fail(job);
    }
    block_save(block, BIT(request->aspect));
    return true;
}

static bool stands(const Block *block)
{
    return block->row->phase == PHASE_READY || block->row->phase == PHASE_BOOTING;
}

void block_change(Block *block, Aspect aspect, const char *text, const Identity *identity, Done done,
                  void *data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BlockRow) draft = shape_copy(block->row);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) pieces = g_strsplit_set(text, aspect == ASPECT_USERS ? ", \t\r\n" : " \t\r\n", -1);
    for (char **piece = pieces; *piece; piece++)
        if (**piece)
            g_strv_builder_add(builder, *piece);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autofree char *value = *words ? g_strjoinv(",", words) : NULL;
    if (aspect == ASPECT_USERS && !value)
        fail(&error, EINVAL, "a block needs at least one user");
    else if (aspect == ASPECT_USERS)
        swap_pointers(&draft->users, &words);
    else if (is_free(block, &error) && (aspect == ASPECT_NODES || !value || check_image(value, &error)))
        swap_pointers(aspect == ASPECT_NODES ? &draft->nodes : &draft->image, &value);
    if (error)
        done(data, error);
    else
        ask((Request){block, shape_ref(draft), identity, make_change, aspect, false, done, data},
            stands(block));
}

static bool make_boot(Request *request, const Result *result G_GNUC_UNUSED, GError **error)
{
    Block *block = request->block;
    if (!block->row->nodes)
        return fail(error, EINVAL, "block %s has no nodes; write them to its `nodes` first",
                    block->row->name);
    shape_unref(block->requester);
    block->requester = shape_ref(request->identity);
    block->row->boot_asked = block->row->phase != PHASE_READY;
    block->row->free_asked = false;
    block_save(block, 0);
    return true;
}

static bool make_free(Request *request, const Result *result G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Block *block = request->block;
    block->row->boot_asked = false;
    block->row->free_asked = true;
    if (block->row->foreign || !block->requester) {
        shape_unref(block->requester);
        block->requester = shape_ref(request->identity);
    }
    if (request->now) {
        g_autoptr(Control) cancel = control_new();
        g_autoptr(GPtrArray) jobs = g_ptr_array_new();
        EACH_LINK(Job, job, block->subject.set->live.head)
            g_ptr_array_add(jobs, job);
        cancel->verb = VERB_CANCEL;
        Join *join = join_new(request->done, request->data);
        request->done = join_done;
        request->data = join;
        verb_send(cancel, jobs, request->identity, join_done, join_add(join));
        block_abort_boot(block);
    }
    block_save(block, 0);
    return true;
}

static bool make_limits(Request *request, const Result *result G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    request->block->row->time_limit = request->draft->time_limit;
    request->block->row->idle_limit = request->draft->idle_limit;
    block_save(request->block, 0);
    return true;
}

static bool read_limits(BlockRow *draft, const GPtrArray *options, GError **error)
{
    EACH(Option, option, options) {
        bool time = g_str_equal(option->name, "time");
        if (!time && !g_str_equal(option->name, "idle"))
            return fail(error, EINVAL, "a block has no --%s; it takes --time and --idle", option->name);
        if (!value_duration(option->value, time ? &draft->time_limit : &draft->idle_limit, error))
            return option_blame(option, error);
    }
    draft->time_limit = draft->time_limit ? draft->time_limit : -1;
    return true;
}

void block_command(Block *block, const Command *command, const Identity *identity, Done done, void *data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BlockRow) draft = shape_copy(block->row);
    Action action = command->row->action;
    if (!read_limits(draft, command->options, &error)) {
        done(data, error);
        return;
    }
    ask((Request){block, shape_ref(draft), identity,
                  action == ACTION_BOOT   ? make_boot
                  : action == ACTION_FREE ? make_free
                                          : make_limits,
                  ASPECT_INFO, command->now, done, data},
        stands(block) && draft->time_limit != block->row->time_limit);
}

bool block_admit(Job *job, GPtrArray *options, Record *record, GError **error)
{
    const char *name = options_value(options, "block"), *image = options_value(options, "image");
    const Block *block = name ? block_find(name) : NULL;
    if (name && !block)
        return fail(error, EINVAL, "--block=%s: there is no such block", name);
    if (!block)
        return !image || fail(error, EINVAL, "--image needs a block: add --block=NAME");
    if (!block_has_user(block, job->subject.owner))
        return fail(error, EPERM, "%s is not among the users of block %s", record->user, block->row->name);
    if (!block->row->nodes)
        return fail(error, EINVAL, "block %s has no nodes; write them to its `nodes` first",
                    block->row->name);
    if (image && block->row->foreign)
        return fail(error, EINVAL, "--image: %s is a reservation that jobfs does not boot", block->row->name);
    if (image && !check_image(image, error))
        return false;
    job->image = g_strdup(image);
    job->marks |= MARK_BLOCK_GATE;
    record->block = g_strdup(block->row->name);
    options_remove(options, "block");
    options_remove(options, "image");
    return true;
}

void block_notice(Job *job, const Record *before)
{
    const char *was = before ? before->block : NULL, *is = job->record->block;
    if (job->parent || g_strcmp0(was, is) == 0)
        return;
    if (was && block_find(was))
        set_leave(block_find(was)->subject.set, job);
    if (is && block_find(is))
        set_join(block_find(is)->subject.set, job);
}
