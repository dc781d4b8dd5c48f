#include "cli/output.h"
#include "base/problem.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const char *path)
{
    return problem_set("cannot write %s: %s. Name a file in a folder that you can write to, with room for it.", path,
                       g_strerror(errno));
}

bool output_open(struct output *output, const char *path)
{
    struct stat existing;
    *output = (struct output){.path = path};
    if (g_str_equal(path, "-")) {
        output->stream = stdout;
    } else if (!path[0] || (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))) {
        output->stream = fopen(path, "we");
    } else {
        output->draft = g_strconcat(path, ".XXXXXX", NULL);
        int descriptor = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, 0666);
        output->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    }
    if (output->stream)
        return true;
    fail(path);
    g_free(output->draft);
    return false;
}

bool output_close(struct output *output, bool whole)
{
    bool written = !ferror(output->stream);
    written &= (output->stream == stdout ? fflush(stdout) : fclose(output->stream)) == 0;
    if (whole && (!written || (output->draft && rename(output->draft, output->path) != 0)))
        whole = fail(output->path);
    if (!whole && output->draft)
        unlink(output->draft);
    g_free(output->draft);
    return whole;
}
