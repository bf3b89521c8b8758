/* sum [HOW RANK]: an MPI program in which rank 0 prints the sum of all rank numbers. First, that one rank may
 * `abort`, `crash`, `leave` without finalizing, or `hang`. Each rank appends its pid to the file `pids`. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void misbehave(const char *how)
{
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 9);
    if (strcmp(how, "crash") == 0)
        raise(SIGKILL);
    if (strcmp(how, "leave") == 0)
        _exit(0);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    FILE *pids = fopen("pids", "a");
    if (!pids || fprintf(pids, "%d\n", (int)getpid()) < 0 || fclose(pids) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc == 3 && rank == strtol(argv[2], NULL, 10))
        misbehave(argv[1]);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d ranks add up to %d\n", size, sum);
    return MPI_Finalize();
}
