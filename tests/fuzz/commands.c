/* A line that is written to a `ctl` file, tried on each kind of them. */
#include "backends/options/options.h"
#include "jobfs/model/command.h"
#include "tests/fuzz/fuzz.h"

static void check(const Command *command, Target target)
{
    g_assert_true(command->row->targets & target);
    g_assert_true(!command->states || target == FOR_SET);
    g_assert_cmpuint(command->states, <, 1U << STATE_COUNT);
    g_assert_cmpint(command->rank, >=, -1);
    if (command->row->verb == VERB_SIGNAL)
        g_assert_true(command->signal > 0 && command->signal <= SIGRTMAX);

    /* The line goes into `events`, from where it must mean the same. */
    g_autoptr(Command) again = command_parse(command->line, target, NULL);
    g_assert_true(again && again->row == command->row && again->states == command->states);
    g_assert_cmpstr(again->text, ==, command->text);

    /* `retry` reads its text a second time, when the job is submitted. */
    g_autoptr(Spec) spec = spec_new();
    g_autoptr(GBytes) script = g_bytes_new_static("true", 4);
    g_autoptr(GError) error = NULL;
    if (command->row->action == ACTION_RETRY && !options_gather(spec, script, command->text, &error))
        g_assert_cmpint(error_number(error), ==, EINVAL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *line = fuzz_text(data, size);
    for (Target target = FOR_JOB; target <= FOR_NODE; target *= 2) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Command) command = command_parse(line, target, &error);
        g_assert_true(!command != !error);
        if (command)
            check(command, target);
        else
            g_assert_true(*error->message && (error->code == EINVAL || error->code == E2BIG));
    }
    return 0;
}
