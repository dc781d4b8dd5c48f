/* A file that a subcommand writes. It takes its name only once it is whole. Each call sets the problem if it fails. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *path;
    char *draft; /* NULL for "-", a device, a pipe or a link, which are written in place */
};

bool output_open(struct output *output, const char *path);

/* Keeps the file only if `whole`, and returns whether it was kept. */
bool output_close(struct output *output, bool whole);

#endif
