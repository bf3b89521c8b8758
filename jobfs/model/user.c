/* The table of users. */
#include "jobfs/model/user.h"

#include <pwd.h>
#include <string.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/base/offload.h"
#include "jobfs/base/text.h"
#include "jobfs/store/store.h"

GHashTable *users;
static GHashTable *by_name;

static void save(const User *user)
{
    g_autoptr(UserRow) row = user_row_new();
    row->key = user->subject.key;
    row->uid = user->uid;
    row->name = g_strdup(user->name);
    if (user->identity) {
        row->gid = user->identity->gid;
        row->groups = g_strdup(user->identity->groups);
    }
    store_put(TABLE_USERS, row);
}

static User *add(gint64 key, gint64 uid)
{
    User *user = subject_new(sizeof(User), KIND_USER, key, NULL, NULL);
    user->subject.owner = user;
    user->uid = uid;
    user->groups = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(users, &user->uid, user);
    return user;
}

static void give_name(User *user, const char *name)
{
    by_name = by_name ? by_name : g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(by_name, user->name = g_strdup(name), user);
}

User *user_get(gint64 uid, const char *name)
{
    User *user = g_hash_table_lookup(users, &uid);
    if (!user)
        save(user = add(0, uid));
    if (!user->name && name && *name && *name != '.' && !strchr(name, '/') && !user_find(name)) {
        give_name(user, name);
        save(user);
        subject_announce_entry(top, LISTING_USERS, name, true);
    }
    return user;
}

User *user_find(const char *name)
{
    return by_name ? g_hash_table_lookup(by_name, name) : NULL;
}

void user_restore(const UserRow *row)
{
    User *user = add(row->key, row->uid);
    if (row->name)
        give_name(user, row->name);
    if (row->gid < 0)
        return;
    Identity *identity = identity_new();
    *identity = (Identity){row->uid, row->gid, g_strdup(row->groups)};
    user->identity = identity;
}

typedef struct {
    gint64 uid; /* the one that is missing is looked for */
    char *name;
    Done done;
    void *data;
} Inquiry;

static void inquire(void *data)
{
    Inquiry *inquiry = data;
    struct passwd entry, *found = NULL;
    char space[16384];
    if (inquiry->name) {
        getpwnam_r(inquiry->name, &entry, space, sizeof space, &found);
        inquiry->uid = found ? (gint64)found->pw_uid : -1;
    } else {
        getpwuid_r(inquiry->uid, &entry, space, sizeof space, &found);
        inquiry->name = found ? g_strdup(found->pw_name) : g_strdup_printf("%" G_GINT64_FORMAT, inquiry->uid);
    }
}

static void inquired(void *data, const GError *error)
{
    g_autofree Inquiry *inquiry = data;
    g_autofree char *name = inquiry->name, *number = g_strdup_printf("%" G_GINT64_FORMAT, inquiry->uid);
    if (inquiry->uid >= 0 && !user_get(inquiry->uid, name)->name)
        user_get(inquiry->uid, number);
    inquiry->done(inquiry->data, error);
}

void user_learn_name(User *user, Done done, void *data)
{
    if (user->name)
        done(data, NULL);
    else
        offload(inquire, inquired, g_memdup2(&(Inquiry){user->uid, NULL, done, data}, sizeof(Inquiry)));
}

void user_learn_by_name(const char *name, Done done, void *data)
{
    offload(inquire, inquired, g_memdup2(&(Inquiry){-1, g_strdup(name), done, data}, sizeof(Inquiry)));
}

void user_remember(User *user, const Identity *identity)
{
    if (user->identity && shape_equal(user->identity, identity))
        return;
    shape_unref(user->identity);
    user->identity = shape_ref(identity);
    save(user);
}

void user_complain(User *user, const char *what, const char *message)
{
    GString *line = g_string_new(NULL);
    text_escaped(line, what);
    text_escaped(g_string_append(line, ": "), message);
    g_free(user->error);
    user->error = g_string_free(g_string_append_c(line, '\n'), false);
    subject_touch(&user->subject, BIT(ASPECT_ERROR));
}

bool user_may_act_for(const User *user, const User *owner)
{
    return !config.shared || user == owner || user->uid == 0;
}
