/* Reads LSF's tables of hosts and advance reservations. */
#include "backends/lsf/tables.h"

#include <string.h>
#include <time.h>

#include "backends/options/values.h"
#include "backends/protocol/jobid.h"

#define MAX_HOSTS 100000

static GStrv split_words(const char *line)
{
    return g_regex_split_simple(" +", line + strspn(line, " "), G_REGEX_RAW, 0);
}

static NodeState state_of(const char *status, gint64 used)
{
    if (g_str_equal(status, "ok"))
        return used ? NODE_MIXED : NODE_IDLE;
    if (g_strv_contains((const char *[]){"closed_Full", "closed_Busy", "closed_Excl", "closed_cu_excl", NULL},
                        status))
        return NODE_BUSY;
    if (!g_str_has_prefix(status, "closed") || g_str_equal(status, "closed_LIM"))
        return NODE_DOWN;
    return used ? NODE_DRAINING : NODE_DRAINED;
}

GPtrArray *hosts_parse(const char *text)
{
    enum { NAME, STATUS, PER_USER, MOST, USED, COLUMNS = 9 };
    if (!g_str_has_prefix(text, "HOST_NAME") || !g_str_has_suffix(text, "\n"))
        return NULL;
    GPtrArray *nodes = shape_list();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) words = split_words(*line);
        if (g_strv_length(words) < COLUMNS)
            continue;
        Node *node = node_new();
        node->name = g_strdup(words[NAME]);
        node->native_state = g_strdup(words[STATUS]);
        node->cpus = g_ascii_strtoll(words[MOST], NULL, 10) ?: -1;
        node->cpus_used = g_ascii_strtoll(words[USED], NULL, 10);
        node->state = state_of(words[STATUS], node->cpus_used);
        node->reason = node->state >= NODE_DRAINING ? g_strdup(words[STATUS]) : NULL;
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

void hosts_add_comments(GPtrArray *nodes, const char *text)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Node, node, nodes)
        g_hash_table_insert(by_name, node->name, node);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Node *node = NULL;
    for (char **line = lines; *line; line++) {
        const char *rest = g_strstrip(*line);
        if (take_word(&rest, "HOST "))
            node = g_hash_table_lookup(by_name, rest + strspn(rest, " "));
        if (!node || !take_word(&rest, "ADMIN ACTION COMMENT:"))
            continue;
        rest += strspn(rest, " ");
        bool quoted = strlen(rest) > 1 && *rest == '"' && g_str_has_suffix(rest, "\"");
        g_free(node->reason);
        node->reason = g_strndup(rest + quoted, strlen(rest) - (quoted ? 2 : 0));
    }
}

/* Reads `[YEAR/]MONTH/DAY/HOUR/MINUTE` as a time from `least` on, or returns 0. */
static gint64 take_moment(const char **cursor, gint64 least)
{
    gint64 fields[5];
    int count = 0;
    while (count < 5 && (count == 0 || take_word(cursor, "/")) && take_digits(cursor, 4, &fields[count]))
        count++;
    if (count < 4)
        return 0;
    const gint64 *last = fields + count - 4;
    struct tm first;
    gmtime_r(&(time_t){least}, &first);
    for (int year = count == 5 ? (int)fields[0] - 1900 : first.tm_year;; year++) {
        gint64 time = timegm(&(struct tm){.tm_year = year,
                                          .tm_mon = (int)last[0] - 1,
                                          .tm_mday = (int)last[1],
                                          .tm_hour = (int)last[2],
                                          .tm_min = (int)last[3]});
        if (count == 5 || time >= least)
            return time;
    }
}

/* LSF marks an active reservation with `*`. It lists none that has ended, which tells the year. */
static void read_window(Reservation *reservation, const char *window, gint64 now)
{
    const char *end = strchr(window, '-');
    reservation->ends = end && take_word(&end, "-") ? take_moment(&end, now - 60) : 0;
    reservation->starts =
        reservation->ends ? take_moment(&window, reservation->ends - (gint64)365 * 24 * 3600) : 0;
    reservation->active |= reservation->starts && reservation->starts <= now;
}

static void append(GStrv *texts, const char *text, size_t length)
{
    guint count = *texts ? g_strv_length(*texts) : 0;
    *texts = g_renew(char *, *texts, count + 2);
    (*texts)[count] = g_strndup(text, length);
    (*texts)[count + 1] = NULL;
}

/* A row goes on over further lines for more users and hosts, so a word's form tells its column. */
static void read_cell(Reservation *reservation, const char *word, gint64 now)
{
    if (g_regex_match_simple("^[0-9:/]+-[0-9:/]+\\*?$|^\\*$", word, G_REGEX_RAW, 0)) {
        reservation->active |= strchr(word, '*') != NULL;
        if (*word != '*')
            read_window(reservation, word, now);
    } else if (strchr(word, ':')) {
        append(&reservation->units, word, strcspn(word, ":"));
    } else if (word[strspn(word, G_CSET_DIGITS "/-")]) {
        append(&reservation->users, word, strlen(word));
    }
}

GPtrArray *reservations_parse(const char *text, gint64 now)
{
    if (!g_str_has_prefix(text, "RSVID") || !g_str_has_suffix(text, "\n"))
        return NULL;
    GPtrArray *reservations = shape_list();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    Reservation *reservation = NULL;
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) words = split_words(*line);
        bool opens = **line != ' ' && g_strv_length(words) > 2;
        if (opens) {
            g_ptr_array_add(reservations, reservation = reservation_new());
            reservation->name = g_strdup(words[0]);
        }
        for (char **word = words + (opens ? 2 : 0); reservation && *word; word++)
            read_cell(reservation, *word, now);
    }
    EACH(Reservation, each, reservations)
        each->nodes = each->units ? g_strjoinv(",", each->units) : NULL;
    return reservations;
}

static bool expand_name(const char **cursor, GPtrArray *names)
{
    const char *start = *cursor, *open = start + strcspn(start, "[, "), *close = strchr(open, ']');
    if (*open != '[') {
        g_ptr_array_add(names, g_strndup(start, open - start));
        *cursor = open;
        return true;
    }
    g_autofree char *range = close ? g_strndup(open + 1, close - open - 1) : NULL;
    g_autoptr(Indices) numbers = range ? indices_parse(range, NULL, NULL) : NULL;
    if (!numbers || names->len + hwloc_bitmap_weight(numbers) > MAX_HOSTS)
        return false;
    *cursor = close + strcspn(close, ", ");
    EACH_INDEX(number, numbers)
        g_ptr_array_add(names, g_strdup_printf("%.*s%0*d%.*s", (int)(open - start), start,
                                               (int)strspn(range, G_CSET_DIGITS), number,
                                               (int)(*cursor - close - 1), close + 1));
    return true;
}

GStrv hosts_expand(const char *list)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    while (*(list += strspn(list, ", ")))
        if (!expand_name(&list, names))
            return NULL;
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_steal(names, NULL);
}
