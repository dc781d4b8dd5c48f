/* The packets of a CTF file, by their headers alone. LTTng begins each on a page boundary. */
#ifndef TRACE_PACKETS_H
#define TRACE_PACKETS_H

#include "trace/trace.h"

#include <sys/types.h>

#define PACKET_PAGE 4096

struct packet_file {
    int fd;
    off_t size;
    bool is_metadata;
};

struct packet {
    off_t at, size;       /* the size is 0 if there is no whole packet */
    struct interval time; /* of a stream's packet */
};

/* False for anything but a regular file with something in it. */
bool packet_file_open(struct packet_file *file, const char *folder, const char *name);

bool packet_file_is_plain_text(const struct packet_file *file);
struct packet packet_at(const struct packet_file *file, off_t at);

/* The position of the first packet that begins after that time, or the file's size. */
off_t packet_beginning_after(const struct packet_file *file, uint64_t time);
/* The same for one that ends after it. */
off_t packet_ending_after(const struct packet_file *file, uint64_t time);

#endif
