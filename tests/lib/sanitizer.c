/* Linked into the test build, so that a program reports to the tests whatever its environment is. */

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__asan_default_options(void)
{
    return "handle_abort=1:handle_sigill=1:handle_sigtrap=1:verify_asan_link_order=0:print_suppressions=0:"
           "include_if_exists=/run/test/sanitizer.options";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1:halt_on_error=1:include_if_exists=/run/test/sanitizer.options";
}

/* What libraries allocate once and never free, and the answers of 20 bytes that libslurm drops. */
const char *__lsan_default_suppressions(void)
{
    return "leak:slurm_init\n"
           "leak:_unpack_return_code_msg\n"
           "leak:slurm_update_job2\n"
           "leak:slurm_submit_batch_job\n"
           "leak:call_suspend\n"
           "leak:call_requeue\n"
           "leak:PMIx_tool_init\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
