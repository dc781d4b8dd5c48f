/* Sleeps in a handler whose signal is not blocked. Starting a thread allocates, which a handler must not do. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void sleep_and_tell(int number)
{
    char status[4096] = "";
    usleep(1100000);
    int fd = open("/proc/self/status", O_RDONLY);
    const char *threads = read(fd, status, sizeof status - 1) > 0 ? strstr(status, "Threads:") : NULL;
    if (!threads || write(STDOUT_FILENO, threads, strcspn(threads, "\n") + 1) < 0 || close(fd) != 0)
        _exit(number);
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleep_and_tell, .sa_flags = SA_NODEFER | SA_RESETHAND}, NULL);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    return 0;
}
