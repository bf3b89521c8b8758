/* A job's name, directory, environment and file names. */
#include "backends/options/spec.h"

#include "backends/options/pattern.h"
#include "tests/unit/gathered.h"

static char *environment_with(const char *options)
{
    g_autoptr(Spec) spec = gather("", "A=1|B=2|SLURM_X=3|junk|=4", options, NULL);
    g_auto(GStrv) environment = spec_environment(spec);
    return g_strjoinv("|", environment);
}

TEST(export_narrows_the_writers_environment)
{
    assert_made(environment_with(NULL), "A=1|B=2|SLURM_X=3");
    assert_made(environment_with("--export=none"), "SLURM_X=3");
    assert_made(environment_with("--export=B,MISSING,C=x"), "B=2|C=x|SLURM_X=3");
    assert_made(environment_with("--export=ALL,A=x"), "A=x|B=2|SLURM_X=3");
    assert_made(environment_with("--export=\"'L=a,b',M='c,d'\""), "L=a,b|M='c,d'|SLURM_X=3");
}

TEST(env_has_the_last_word)
{
    assert_made(environment_with("--env=A=x=y --export=A --env=C= --env=SLURM_X=z"), "A=x=y|SLURM_X=z|C=");
}

static char *workdir_with(const char *options)
{
    g_autoptr(Spec) spec = gather("", NULL, options, NULL);
    return spec_workdir(spec);
}

TEST(chdir_starts_from_the_writers_directory)
{
    assert_made(workdir_with(NULL), "/home/user1");
    assert_made(workdir_with("-D ."), "/home/user1");
    assert_made(workdir_with("-D link/../a"), "/home/user1/link/../a");
    assert_made(workdir_with("-D /data"), "/data");
}

TEST(an_option_names_the_job)
{
    g_autoptr(Spec) plain = gather("", NULL, NULL, NULL);
    g_autoptr(Spec) renamed = gather("", NULL, "-J other", NULL);
    g_assert_cmpstr(spec_job_name(plain), ==, "named");
    g_assert_cmpstr(spec_job_name(renamed), ==, "other");
}

TEST(patterns_are_filled_in)
{
    PatternValues task = {.job = "9", .array = "7", .task = 12, .name = "%j", .user = "user1", .node = "n1"};
    assert_made(pattern_expand("%x-%A_%a.%j.%J.%s", "/w", &task), "/w/%j-7_12.9.9.batch");
    assert_made(pattern_expand("/%u/%N/%n%t%b", "/w", &task), "/user1/n1/002");
    assert_made(pattern_expand("%4a-%3j-%99A", "/%j", &task), "/%j/0012-009-0000000007");
    assert_made(pattern_expand("%%j %z 100%", "/", &task), "/%j %z 100%");
    assert_made(pattern_expand("a\\%j\\\\", "/", &task), "/a%j\\");

    PatternValues step = {.job = "9", .task = -1, .step = "2", .rank = 3};
    assert_made(pattern_expand("%A.%a.%J.%2s.%t", "/", &step), "/9.4294967294.9.2.02.3");
    g_assert_null(pattern_expand("%N.out", "/", &step));
}
