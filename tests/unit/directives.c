/* #SBATCH and #JOBFS lines. */
#include "tests/unit/gathered.h"

#define GIVES(script, expected) assert_made(gathered(script, NULL, NULL), expected)

TEST(long_and_short_forms_give_the_long_name)
{
    GIVES("#SBATCH --time=5\n#SBATCH --output out\n#SBATCH -Jx -p debug",
          "--time=5|--output=out|--job-name=x|--partition=debug");
    GIVES("#SBATCH -HOn4", "--hold|--overcommit|--ntasks=4");
    GIVES("#SBATCH -J=x", "--job-name==x");
    GIVES("#SBATCH--hold", "--hold");
    GIVES("#SLURM -H", "--hold");
}

TEST(an_optional_value_must_be_attached)
{
    GIVES("#SBATCH --exclusive --nice=5 -koff", "--exclusive|--nice=5|--no-kill=off");
    GIVES("#SBATCH --nice 5", "line 1: `5` is not an option; quote a value that has spaces");
}

TEST(abbreviations_are_completed)
{
    GIVES("#SBATCH --part=a --job b --ntasks=2 --dep=afterok:1",
          "--partition=a|--job-name=b|--ntasks=2|--dependency=afterok:1");
    GIVES("#SBATCH --i=x", "--i=x");
    GIVES("#SBATCH --cpu-=low", "--cpu-freq=low");
    GIVES("#JOBFS --cpu-b=cores", "--cpu-bind=cores");
}

TEST(a_plugins_options_are_kept)
{
    GIVES("#SBATCH --x11 --container-image a.sqsh --plug=1 --plug=2",
          "--x11|--container-image=a.sqsh|--plug=1|--plug=2");
    g_autoptr(Spec) spec = gather("#SBATCH --image=docker:x", NULL, NULL, NULL);
    assert_made(show_options(spec->options), "--image=docker:x");
    g_assert_null(options_find(spec->options, "image"));
}

TEST(scanning_stops_at_the_first_command)
{
    GIVES("#!/bin/sh\n\n  # note\n#SBATCH -H\n \t\n#JOBFS -n2\ndate\n#SBATCH -t5\n#JOBFS -c2",
          "--hold|--ntasks=2");
    GIVES(" #SBATCH -H\n##SBATCH -H\n# SBATCH -H\n#sbatch -H\n# JOBFS -H\n##JOBFS -H", "");
}

TEST(sbatch_lines_are_quoted_by_sbatchs_rules)
{
    GIVES("#SBATCH -J 'a b' --comment=\"it's # here\"", "--job-name=a b|--comment=it's # here");
    GIVES("#SBATCH -J a\\ b -o a\\#b", "--job-name=a b|--output=a#b");
    GIVES("#SBATCH -J 'a\\'b'", "--job-name=a'b");
    GIVES("#SBATCH -J a#b -H", "--job-name=a");
    GIVES("#SBATCH -o $HOME/~/`x`", "--output=$HOME/~/`x`");
    GIVES("#SBATCH -H \"\" -O", "--hold");
    GIVES("#SBATCH --comment=", "--comment=");
}

TEST(a_value_may_stand_on_the_next_sbatch_line)
{
    GIVES("#SBATCH -J\n#SBATCH name", "--job-name=name");
}

TEST(jobfs_lines_are_quoted_by_the_shells_rules)
{
    GIVES("#JOBFS -J a#b --comment 'a\\' # note", "--job-name=a#b|--comment=a\\");
    GIVES("#JOBFS\n#JOBFS # note\n#jobfs is at work here\n  #jobfs  -H ", "--hold");
    GIVES("#JOBFS --comment '' -H", "--comment=|--hold");
}

TEST(options_that_sbatch_ignores_in_a_script_are_ignored)
{
    GIVES("#SBATCH --wrap=date -vQ --help --version --usage -H --", "--hold");
}

TEST(separators_part_the_components)
{
    GIVES("#SBATCH -n1\n#SBATCH hetjob -H\n#SBATCH -n2\n#JOBFS -c3 --after=a\n#SBATCH PACKJOB",
          "--ntasks=1|1:--ntasks=2|2:--hetjob|1:--cpus-per-task=3|--after=a");
    assert_made(gathered("#SBATCH hetjob\n#SBATCH -n2", "SBATCH_QOS=q|JOBFS_OPTIONS=-H", NULL),
                "1:--ntasks=2|--qos=q|1:--qos=q|--hold");
}

TEST(a_mistake_is_named_with_its_line)
{
    GIVES("#!/bin/sh\n\n#SBATCH --time=soon", "line 3: --time=soon is not a time; use MINUTES or HH:MM:SS");
    GIVES("\n#SBATCH -J 'a", "line 2: the quote ' is not closed");
    GIVES("\n#JOBFS -J 'a", "line 2: a quote is not closed, or a backslash ends the line");
    GIVES("#SBATCH -t", "line 1: --time needs a value");
    GIVES("#SBATCH --hold=1", "line 1: --hold takes no value");
    GIVES("#SBATCH -Z", "line 1: -Z is not an option; long names start with two dashes");
    GIVES("#SBATCH --=x", "line 1: --=x is not an option");
    GIVES("#SBATCH --after=a", "line 1: --after=a is not an option of sbatch; put it on a #JOBFS line");
    GIVES("#SBATCH -- a", "line 1: sbatch takes no arguments here; put them on a #JOBFS line");
    GIVES("#SBATCH -n1 : -n2", "line 1: `:` does not part components in a script; use `#SBATCH hetjob`");
    GIVES("#JOBFS --env=A", "line 1: --env=A is not a variable; use KEY=VALUE");
}

TEST(a_script_from_another_system_has_the_same_options_and_lines)
{
    GIVES("\xEF\xBB\xBF#SBATCH -J a\r\n\r\n#JOBFS -o b\r\n", "--job-name=a|--output=b");
    GIVES("#SBATCH -J a\r\r#JOBFS -t x\r", "line 3: --time=x is not a time; use MINUTES or HH:MM:SS");
}

TEST(any_quoted_value_comes_back_as_it_was)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *value = roll_text("ab '\"\\#$:=-\t\xC3\xA9", 12);
        g_autofree char *quoted = g_shell_quote(value);
        g_autoptr(GString) script = g_string_new("#SBATCH --comment=\"");
        for (const char *c = value; *c; c++)
            g_string_append_printf(script, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
        g_string_append_printf(script, "\"\n#JOBFS -J %s\n", quoted);

        g_autoptr(Spec) spec = gather(script->str, NULL, NULL, NULL);
        g_assert_cmpstr(options_value(spec->options, "comment") ?: "", ==, value);
        g_assert_cmpstr(options_value(spec->options, "job-name") ?: "", ==, value);
    }
}

TEST(a_script_full_of_options_is_read)
{
    g_autoptr(GString) script = g_string_new(NULL);
    for (int i = 1; i <= 20000; i++)
        g_string_append_printf(script, "#SBATCH -n%d\n#JOBFS --env=A%d=1\n", i, i);
    g_autoptr(Spec) spec = gather(script->str, NULL, NULL, NULL);
    g_assert_cmpuint(spec->options->len, ==, 20001);
    g_assert_cmpstr(options_value(spec->options, "ntasks"), ==, "20000");
}
