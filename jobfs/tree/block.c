/* blocks/NAME/ */
#include "jobfs/model/block.h"

#include "jobfs/tree/access.h"
#include "jobfs/tree/sheet.h"
#include "jobfs/tree/tables.h"

static void render_block(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    const Block *block = as_block(place->subject);
    const BlockRow *row = block->row;
    g_autofree char *names = row->users && *row->users ? g_strjoinv(",", row->users) : NULL;
    Sheet sheet = sheet_for(out, place->name);
    sheet_text(&sheet, "name", row->name);
    sheet_text(&sheet, "state", block->state);
    sheet_text(&sheet, "reason", row->reason);
    sheet_text(&sheet, "nodes", row->nodes);
    sheet_list(&sheet, "users", names);
    sheet_text(&sheet, "image", row->image);
    sheet_text(&sheet, "booted_image", row->booted_image);
    sheet_text(&sheet, "creator", row->foreign ? NULL : block->subject.owner->name);
    sheet_number(&sheet, "time_limit_seconds", row->time_limit);
    sheet_number(&sheet, "idle_limit_seconds", row->idle_limit);
    sheet_number(&sheet, "live_jobs", block->subject.set->live.length);
    sheet_end(&sheet);
}

#define SETTING(changes)                                                                                 \
    .file = &setting_file, .render = render_block, .aspect = ASPECT_##changes, .prepare = fresh_subject, \
    .lengthy = true

static const Directory wait_directory = WAIT_DIRECTORY({"ready", WAIT(READY)}, {"free", WAIT(FREE)});

static const Entry entries[] = {
    {"state", VALUE(render_block, STATE)},
    {"reason", VALUE(render_block, REASON)},
    {"info", VALUE(render_block, INFO)},
    {"info.json", VALUE(render_block, INFO)},
    {"events", EVENTS},
    {"nodes", SETTING(NODES)},
    {"users", SETTING(USERS)},
    {"image", SETTING(IMAGE)},
    {"ctl", CONTROL},
    {"submit", DIRECTORY(submit_directory), .detail = LISTING_NAMES},
    SET_ENTRIES(NULL),
    {"wait", DIRECTORY(wait_directory)},
    {0},
};

static const Directory block_directory = {.entries = entries};
static const Entry block_entry = {DIRECTORY(block_directory)};

static Subject *find_block(const Place *directory G_GNUC_UNUSED, const char *name,
                           const User *viewer G_GNUC_UNUSED)
{
    return (Subject *)block_find(name);
}

static void list_blocks(const Place *directory G_GNUC_UNUSED, const User *viewer, EachName each, void *data)
{
    EACH_VALUE(Block, block, blocks)
        if (access_is_visible(&block->subject, viewer))
            each(block->row->name, data);
}

static void make_block(Call *call, Done done, void *data)
{
    g_autoptr(Identity) identity = call_identity(call);
    block_define(call->name, identity, done, data);
}

static void remove_block(Call *call, Done done, void *data)
{
    g_autoptr(Identity) identity = call_identity(call);
    block_remove(as_block(call->found->subject), identity, done, data);
}

const Directory blocks_directory = {.member = &block_entry,
                                    .find = find_block,
                                    .list = list_blocks,
                                    .make = make_block,
                                    .remove = remove_block};
