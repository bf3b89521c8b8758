/* The table, which source wins, and lists of options. */
#include "backends/options/table.h"
#include "tests/unit/gathered.h"

TEST(names_letters_and_variables_are_unique)
{
    for (const OptionRow *row = option_table; row->name; row++) {
        g_assert_true(option_row(row->name) == row);
        for (const OptionRow *other = option_table; other < row; other++) {
            g_assert_true(!row->letter || row->letter != other->letter);
            g_assert_true(!row->variable || g_strcmp0(row->variable, other->variable) != 0);
        }
        g_auto(GStrv) rivals = g_strsplit(row->replaces ?: "", " ", -1);
        for (char **rival = rivals; *rival; rival++)
            g_assert_nonnull(strstr(option_row(*rival)->replaces, row->name));
    }
}

TEST(the_later_source_wins)
{
    const char *script = "#JOBFS -t2\n#SBATCH -t1";
    assert_made(gathered(script, NULL, NULL), "--time=2");
    assert_made(gathered(script, "SBATCH_TIMELIMIT=3", NULL), "--time=3");
    assert_made(gathered(script, "JOBFS_OPTIONS=-t4|SBATCH_TIMELIMIT=3", NULL), "--time=4");
    assert_made(gathered(script, "JOBFS_OPTIONS=-t4", "-t5"), "--time=5");
}

TEST(rival_options_replace_each_other)
{
    assert_made(gathered("#SBATCH --mem=1G", NULL, "--mem-per-cpu=2G"), "--mem-per-cpu=2G");
    assert_made(gathered("#SBATCH --mem-per-cpu=1G", "JOBFS_OPTIONS=--mem 2G", NULL), "--mem=2G");
    assert_made(gathered("#SBATCH --requeue --no-requeue", NULL, NULL), "--no-requeue");
}

TEST(a_scripts_kind_of_memory_stands_against_a_variable_as_in_sbatch)
{
    assert_made(gathered("#SBATCH --mem=1G", "SBATCH_MEM_PER_CPU=2G", NULL), "--mem=1G");
    assert_made(gathered("#SBATCH --mem=1G", "SBATCH_MEM_PER_NODE=2G", NULL), "--mem=2G");
}

TEST(some_options_add_up)
{
    assert_made(gathered("#SBATCH --mail-type=END --mail-type=FAIL\n#JOBFS --env A=1", NULL, "--env=B=2"),
                "--mail-type=END|--mail-type=FAIL|--env=A=1|--env=B=2");
}

TEST(a_flags_variable_turns_it_on_or_off)
{
    assert_made(gathered("", "SBATCH_OVERCOMMIT=|SBATCH_REQUEUE=1|SBATCH_SPREAD_JOB=Yes", NULL),
                "--overcommit|--requeue|--spread-job");
    assert_made(gathered("#SBATCH -O --requeue", "SBATCH_OVERCOMMIT=no|SBATCH_REQUEUE=0", NULL), "");
    assert_made(gathered("", "SBATCH_EXCLUSIVE=user|SLURM_HINT=a|SLURM_CLUSTERS=b|SBATCH_CLUSTERS=c", NULL),
                "--clusters=b|--exclusive=user|--hint=a");
}

TEST(a_mistake_outside_the_script_names_its_variable)
{
    assert_made(gathered("", "SBATCH_OPEN_MODE=x", NULL),
                "SBATCH_OPEN_MODE: --open-mode=x is not a way to open a file; use append or truncate");
    assert_made(gathered("", "JOBFS_OPTIONS=-n0", NULL),
                "JOBFS_OPTIONS: --ntasks=0 is not a count; use a whole number from 1");
    assert_made(gathered("", NULL, "--after="), "--after= needs a value");
}

TEST(the_last_arguments_stand)
{
    g_autoptr(Spec) kept = gather("#JOBFS -- a 'b c' -H ''", "JOBFS_OPTIONS= ", "-H", NULL);
    assert_made(g_strjoinv("|", kept->arguments), "a|b c|-H|");
    g_autoptr(Spec) replaced = gather("#JOBFS -- a", "JOBFS_OPTIONS=-t 5 -- -- z\r", NULL, NULL);
    assert_made(g_strjoinv("|", replaced->arguments), "--|z");
}

TEST(a_command_takes_options_and_no_arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) options = options_parse("--max-running 3 -J 'a b'", NULL);
    assert_made(show_options(options), "--max-running=3|--job-name=a b");
    g_assert_null(options_parse("-H -- a", &error));
    assert_failure(&error, EINVAL, "this command takes options only");
}

TEST(options_can_be_set_and_removed)
{
    g_autoptr(GPtrArray) options = options_parse("--env=A=1 -t1 --env=B=2 -H", NULL);
    options_set(options, "time", "2");
    options_set(options, "dependency", NULL);
    options_remove(options, "env");
    assert_made(show_options(options), "--hold|--time=2|--dependency=");
    g_assert_cmpint(options_find(options, "time")->source, ==, SOURCE_DAEMON);
    g_assert_null(options_find(NULL, "time"));
}

static bool judge(const char *script, GPtrArray *skipped, GError **error)
{
    g_autoptr(Spec) spec = gather(script, NULL, NULL, NULL);
    return options_judge(spec->options, "local", (const char *[]){"time", "qos", NULL}, skipped, error);
}

TEST(a_backend_skips_what_only_places_or_bills_and_refuses_the_rest)
{
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;

    g_assert_true(judge("#SBATCH -t1 -q a -p b", skipped, NULL));
    g_assert_cmpuint(skipped->len, ==, 1);
    g_assert_cmpstr(skipped->pdata[0], ==, "--partition=b has no meaning on the local backend");
    g_assert_false(judge("#SBATCH -p b", NULL, &error));
    assert_failure(&error, ENOTSUP, "line 1: the local backend cannot honour --partition=b");
    g_assert_false(judge("\n#SBATCH --gres=gpu", skipped, &error));
    assert_failure(&error, ENOTSUP, "line 2: the local backend cannot honour --gres=gpu");
    g_assert_false(judge("#SBATCH --bogus", skipped, &error));
    assert_failure(&error, EINVAL, "line 1: --bogus is not an option");
    g_assert_false(judge("#SBATCH hetjob\n#SBATCH -t1", skipped, &error));
    assert_failure(&error, ENOTSUP, "line 2: the local backend cannot run a heterogeneous job");
}
