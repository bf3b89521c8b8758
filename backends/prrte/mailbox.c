/* Reads and writes the files of a mailbox. */
#include "backends/prrte/mailbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"
#include "backends/supervisor/spawn.h"

/* Taken at the start, so that a disk that fills up meanwhile cannot lose a result. */
#define WORD_BYTES 4096

// clang-format off
SHAPE(Word, word,
    FIELD(Word, reports, LIST, .item = &record_shape),
    FIELD(Word, job, TEXT),
    FIELD(Word, near_pid, NUMBER),
    FIELD(Word, obeyed, NUMBER),
    FIELD(Word, stopped_at, NUMBER));
// clang-format on

static char *entry(const char *path, const char *name)
{
    return g_strconcat(path, "/", name, NULL);
}

static int open_entry(const char *path, const char *name, int flags)
{
    g_autofree char *file = entry(path, name);
    return open(file, flags | O_CLOEXEC, 0600);
}

static int open_word(const char *path, guint rank, int flags)
{
    g_autofree char *name = g_strdup_printf("%u", rank);
    return open_entry(path, name, flags);
}

static bool remove_entry(const char *path, const char *name)
{
    g_autofree char *file = entry(path, name);
    return unlink(file) == 0;
}

char *mailbox_script(const char *path)
{
    return entry(path, "script");
}

bool mailbox_create(const char *path, const Launch *launch, GError **error)
{
    if (mkdir(path, 0700) != 0)
        return fail_errno(error, "cannot make %s", path);
    for (guint rank = 0; rank < launch->processes->len; rank++) {
        g_auto(Descriptor) word = open_word(path, rank, O_RDWR | O_CREAT);
        if (word < 0 || (errno = posix_fallocate(word, 0, WORD_BYTES)))
            return fail_errno(error, "cannot write in %s", path);
    }
    g_autofree char *script = mailbox_script(path);
    if (!spawn_save_script(launch, script, error))
        return false;
    g_auto(Descriptor) orders = open_entry(path, "orders", O_WRONLY | O_CREAT);
    g_auto(Descriptor) file = orders >= 0 ? open_entry(path, "launch", O_WRONLY | O_CREAT) : -1;
    return (file >= 0 && frame_write(file, FRAME_LAUNCH, launch)) ||
           fail_errno(error, "cannot write in %s", path);
}

bool mailbox_revoke(const char *path)
{
    g_autofree char *begun = entry(path, "begun");
    remove_entry(path, "launch");
    return access(begun, F_OK) != 0 && errno == ENOENT;
}

Launch *mailbox_begin(const char *path)
{
    g_autofree char *launch = entry(path, "launch");
    g_autofree char *begun = entry(path, "begun");
    (void)rename(launch, begun);
    g_auto(Descriptor) fd = open(begun, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? frame_read_as(fd, &launch_shape) : NULL;
}

bool mailbox_post(const char *path, const Order *order)
{
    g_auto(Descriptor) fd = open_entry(path, "orders", O_WRONLY);
    off_t end = lseek(fd, 0, SEEK_END);
    if (end >= 0 && frame_write(fd, FRAME_ORDER, order))
        return true;
    /* Half an order would hide all that follow it. */
    if (order->kind == ORDER_END || (end >= 0 && ftruncate(fd, end) != 0))
        remove_entry(path, "orders");
    return false;
}

bool mailbox_collect(const char *path, off_t *offset, GPtrArray *orders)
{
    g_auto(Descriptor) fd = open_entry(path, "orders", O_RDONLY);
    if (fd < 0)
        return errno != ENOENT && errno != ESTALE;
    lseek(fd, *offset, SEEK_SET);
    for (Order *order; (order = frame_read_as(fd, &order_shape)); *offset = lseek(fd, 0, SEEK_CUR))
        g_ptr_array_add(orders, order);
    return true;
}

void mailbox_say(const char *path, guint rank, const Word *word)
{
    g_auto(Descriptor) fd = open_word(path, rank, O_WRONLY);
    frame_write(fd, FRAME_REPORT, word);
}

Word *mailbox_hear(const char *path, guint rank)
{
    g_auto(Descriptor) fd = open_word(path, rank, O_RDONLY);
    g_autoptr(Word) word = frame_read_as(fd, &word_shape);
    return word_report(word) ? g_steal_pointer(&word) : NULL;
}

void mailbox_remove(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        remove_entry(path, name);
    rmdir(path);
}
