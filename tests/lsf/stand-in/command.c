/* Each of the stand-in's commands. The server finds all it needs under /proc, and sends the exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", getenv("LSF_ENVDIR") ?: "/etc");
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    unsigned char status = 255;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 || read(fd, &status, 1) != 1)
        perror("the stand-in for LSF");
    return status;
}
