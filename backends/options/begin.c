/* Start times. As in sbatch, one is a run of pieces that each give a day, a time of day or both. */
#include "backends/options/values.h"

#include <string.h>

/* Each part is -1 until a piece gives it. */
typedef struct {
    gint64 year, month, day, hour, minute, second;
    gint64 instant; /* from `now`, unless a later piece changed a part */
} Moment;

static void set_day(Moment *moment, GDateTime *time)
{
    moment->year = g_date_time_get_year(time);
    moment->month = g_date_time_get_month(time);
    moment->day = g_date_time_get_day_of_month(time);
}

static void set_day_after(Moment *moment, GDateTime *time)
{
    g_autoptr(GDateTime) next = g_date_time_add_days(time, 1);
    set_day(moment, next);
}

static void skip_blanks(const char **text)
{
    *text += strspn(*text, " \t");
}

/* What follows `now`: nothing, or such as `+90minutes`. */
static bool take_offset(const char **text, GDateTime *now, Moment *moment)
{
    static const struct {
        const char *name;
        gint64 seconds;
    } units[] = {{"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86400}, {"week", 604800}};
    gint64 offset = 0;

    skip_blanks(text);
    if (**text) {
        bool back = take_word(text, "-");
        if (!back && !take_word(text, "+"))
            return false;
        skip_blanks(text);
        if (!take_digits(text, 10, &offset))
            return false;
        skip_blanks(text);
        for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
            if (take_word(text, units[i].name)) {
                take_word(text, "s");
                offset *= units[i].seconds;
                break;
            }
        }
        if (offset > G_MAXINT32 || g_ascii_isdigit(**text))
            return false;
        offset = back ? -offset : offset;
    }
    g_autoptr(GDateTime) then = g_date_time_add_seconds(now, (double)offset);
    set_day(moment, then);
    moment->hour = g_date_time_get_hour(then);
    moment->minute = g_date_time_get_minute(then);
    moment->second = g_date_time_get_second(then);
    moment->instant = g_date_time_to_unix(then);
    return true;
}

/* `HH:MM[:SS] [AM|PM]` */
static bool take_clock(const char **text, Moment *moment)
{
    moment->second = 0;
    if (!take_digits(text, 2, &moment->hour) || !take_word(text, ":") ||
        !take_digits(text, 2, &moment->minute))
        return false;
    if (take_word(text, ":") && !take_digits(text, 2, &moment->second))
        return false;
    skip_blanks(text);
    bool afternoon = take_word(text, "pm");
    if (afternoon || take_word(text, "am")) {
        if (moment->hour > 12)
            return false;
        moment->hour = moment->hour % 12 + (afternoon ? 12 : 0);
    }
    return moment->hour < 24 && moment->minute < 60 && moment->second < 60;
}

/* `YYYY-MM-DD`, or `MMDD[YY]` with or without `/` or `.` between. */
static bool take_date(const char **text, Moment *moment)
{
    if (strspn(*text, "0123456789") == 4 && (*text)[4] == '-' && strnlen(*text, 8) == 8 &&
        (*text)[7] == '-') {
        if (!take_digits(text, 4, &moment->year) || !take_word(text, "-") ||
            !take_digits(text, 2, &moment->month) || !take_word(text, "-") ||
            !take_digits(text, 2, &moment->day))
            return false;
    } else {
        gint64 year = 0;
        if (!take_digits(text, 2, &moment->month))
            return false;
        *text += **text == '/' || **text == '.';
        if (!take_digits(text, 2, &moment->day))
            return false;
        *text += **text == '/' || **text == '.';
        if (take_digits(text, 2, &year) && year > 0)
            moment->year = 2000 + year;
    }
    return moment->month >= 1 && moment->month <= 12 && moment->day >= 1 && moment->day <= 31;
}

static bool take_piece(const char **text, GDateTime *now, Moment *moment)
{
    static const struct {
        const char *name;
        int hour;
    } hours[] = {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};

    moment->instant = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(hours); i++) {
        if (take_word(text, hours[i].name)) {
            moment->hour = hours[i].hour;
            moment->minute = moment->second = 0;
            return true;
        }
    }
    if (take_word(text, "today")) {
        set_day(moment, now);
        return true;
    }
    if (take_word(text, "tomorrow")) {
        set_day_after(moment, now);
        return true;
    }
    if (take_word(text, "now"))
        return take_offset(text, now, moment);
    if (take_word(text, "-") || take_word(text, "T"))
        return true;
    size_t digits = strspn(*text, "0123456789");
    return digits <= 2 && (*text)[digits] == ':' ? take_clock(text, moment) : take_date(text, moment);
}

/* Fills in what is missing so that the moment is the next one that fits, to the minute. */
static void complete(Moment *moment, GDateTime *now)
{
    if (moment->hour < 0)
        moment->hour = moment->minute = moment->second = 0;
    gint64 minutes_ahead =
        (moment->hour - g_date_time_get_hour(now)) * 60 + moment->minute - g_date_time_get_minute(now);
    if (moment->month < 0 && minutes_ahead > 0)
        set_day(moment, now);
    else if (moment->month < 0)
        set_day_after(moment, now);
    if (moment->year < 0) {
        gint64 days_ahead = (moment->month - g_date_time_get_month(now)) * 31 + moment->day -
                            g_date_time_get_day_of_month(now);
        moment->year = g_date_time_get_year(now) + (days_ahead * 24 * 60 + minutes_ahead > 0 ? 0 : 1);
    }
}

static bool read_begin(const char *text, GDateTime *now, gint64 *when)
{
    Moment moment = {-1, -1, -1, -1, -1, -1, -1};

    if (take_word(&text, "uts"))
        return take_digits(&text, 11, when) && !*text;
    for (skip_blanks(&text); *text; skip_blanks(&text))
        if (!take_piece(&text, now, &moment))
            return false;
    if (moment.instant >= 0) {
        *when = moment.instant;
        return true;
    }
    if (moment.hour < 0 && moment.month < 0)
        return false;
    complete(&moment, now);

    /* As with mktime, the 31st of a short month is early in the next. */
    if (!g_date_valid_year((GDateYear)moment.year))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, 1, (GDateMonth)moment.month, (GDateYear)moment.year);
    g_date_add_days(&date, (guint)moment.day - 1);
    g_autoptr(GDateTime) time =
        g_date_time_new(g_date_time_get_timezone(now), g_date_get_year(&date), g_date_get_month(&date),
                        g_date_get_day(&date), (int)moment.hour, (int)moment.minute, (double)moment.second);
    if (time)
        *when = g_date_time_to_unix(time);
    return time != NULL;
}

bool value_begin(const char *text, const char *tz, gint64 now, gint64 *when, GError **error)
{
    g_autoptr(GTimeZone) zone = tz ? g_time_zone_new_identifier(tz) : g_time_zone_new_local();
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now);
    /* The C library takes a zone that it does not know for UTC. */
    g_autoptr(GDateTime) local = zone ? g_date_time_to_timezone(utc, zone) : g_date_time_ref(utc);
    return (text && read_begin(text, local, when)) ||
           fail(error, EINVAL, "is not a start time; use now+1hour, 16:00, tomorrow or 2027-01-02T16:00");
}
