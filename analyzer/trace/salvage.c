#include "trace/salvage.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define PAGE 4096

/* Where LTTng's packets keep their sizes, in bits. */
struct packet_format {
    uint32_t magic;
    size_t content_at, size_at, width;
};
static const struct packet_format stream_format = {0xc1fc1fc1, 48, 56, 8};
static const struct packet_format metadata_format = {0x75d11d57, 24, 28, 4};

static uint64_t whole_packet(int fd, const struct packet_format *format, off_t at, off_t end)
{
    unsigned char head[64];
    uint64_t content = 0;
    uint64_t size = 0;
    if (pread(fd, head, sizeof head, at) != sizeof head || memcmp(head, &format->magic, sizeof format->magic) != 0)
        return 0;
    memcpy(&content, head + format->content_at, format->width);
    memcpy(&size, head + format->size_at, format->width);
    bool sane = size / 8 >= sizeof head && size % 8 == 0 && content <= size && size / 8 <= (uint64_t)(end - at);
    return sane ? size / 8 : 0;
}

static bool is_plain_text(int metadata)
{
    uint32_t magic = 0;
    return pread(metadata, &magic, sizeof magic, 0) != sizeof magic || magic != metadata_format.magic;
}

/* Returns the bytes that are in no whole packet. Packets begin on page boundaries, so damage costs only its own. */
static uint64_t copy_packets(int from, int to, const struct packet_format *format, off_t end, uint64_t *packets)
{
    uint64_t skipped = 0;
    for (off_t at = 0; at < end;) {
        uint64_t size = whole_packet(from, format, at, end);
        off_t position = at;
        *packets += size && to < 0 && format == &stream_format;
        if (!size || (to >= 0 && sendfile(to, from, &position, size) != (ssize_t)size)) {
            size = (uint64_t)MIN(PAGE, end - at);
            skipped += size;
        }
        at += (off_t)size;
    }
    return skipped;
}

static uint64_t salvage_file(const char *path, const char *copy, bool is_metadata, uint64_t *packets)
{
    struct stat status;
    int from = open(path, O_RDONLY | O_NONBLOCK);
    uint64_t skipped = 0;
    if (from >= 0 && fstat(from, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        const struct packet_format *format = is_metadata ? &metadata_format : &stream_format;
        bool plain_text = is_metadata && is_plain_text(from);
        skipped = plain_text ? 0 : copy_packets(from, -1, format, status.st_size, packets);
        int to = skipped || symlink(path, copy) != 0 ? open(copy, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
        if (to >= 0) {
            skipped = copy_packets(from, to, format, status.st_size, packets);
            close(to);
        }
    }
    if (from >= 0)
        close(from);
    return skipped;
}

void salvage_chunk(const char *chunk, const char *view, struct salvage_counts *counts)
{
    g_autofree char *absolute = g_canonicalize_filename(chunk, NULL);
    g_autoptr(GDir) listing = g_dir_open(absolute, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(absolute, name, NULL);
        g_autofree char *copy = g_build_filename(view, name, NULL);
        if (name[0] != '.')
            counts->skipped += salvage_file(path, copy, g_str_equal(name, "metadata"), &counts->packets);
    }
}

bool salvage_is_safe_to_read(const char *chunk)
{
    g_autofree char *path = g_build_filename(chunk, "metadata", NULL);
    struct stat status;
    uint64_t packets = 0;
    int fd = open(path, O_RDONLY | O_NONBLOCK);
    bool safe = fd >= 0 && fstat(fd, &status) == 0 &&
                (is_plain_text(fd) || !copy_packets(fd, -1, &metadata_format, status.st_size, &packets));
    if (fd >= 0)
        close(fd);
    return safe;
}
