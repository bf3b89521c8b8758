/* jobfs-prrte: the runner, with a launcher that spawns each run into a PRRTE runtime. */
#include "backends/common/serve.h"
#include "backends/prrte/flight.h"
#include "backends/prrte/runtime.h"
#include "backends/runner/launcher.h"

static void on_changed(void)
{
    flights_reconsider();
    runner_reconsider();
}

static bool configure(const Hello *hello, GError **error)
{
    static const RuntimeHandlers handlers = {on_changed, flights_hear};
    const char *setting = serve_setting(hello, "dvm");
    if (runtime_is_other(setting) && flights_count())
        return fail(error, EBUSY,
                    "jobs are still running on the runtime of dvm=%s; use that, or another state=",
                    runtime_uri_file());
    runtime_choose(setting, &handlers);
    return true;
}

static char *describe(GStrvBuilder *facts)
{
    g_autofree char *fact = g_strconcat("dvm ", runtime_uri_file(), NULL);
    if (runtime_uri_file())
        g_strv_builder_add(facts, fact);
    return g_strdup(runtime_version());
}

int main(int argc, char **argv)
{
    static const char *const settings[] = {"dvm", NULL};
    static const Launcher prrte = {
        .name = "prrte",
        .settings = settings,
        .slow_start = true,
        .configure = configure,
        .hosts = runtime_hosts,
        .describe = describe,
        .reachable = runtime_is_reachable,
        .open = flights_open,
        .start = flight_start,
        .order = flight_order,
        .release = flight_release,
        .close = runtime_close,
    };
    return runner_main(argc, argv, &prrte);
}
