/* calls_warm_up FIRST_MS LATER_MS: marks 40 calls as waits, of which the first is slow. */
#include <stalltrace.h>
#include <stdlib.h>
#include <time.h>

static void pause_ms(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (int call = 0; call <= 40; call++) {
        stalltrace_wait_begin("calls");
        pause_ms(call == 40 ? 0 : strtol(argv[call ? 2 : 1], NULL, 10));
        stalltrace_wait_end(call < 40);
    }
    return 0;
}
