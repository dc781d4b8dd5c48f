#include "trace/salvage.h"
#include "trace/packets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_COPY (128 << 20) /* of a part of a file. A larger part is read from the whole */

/* Counts the packets from `at` to `end`, and copies the whole ones unless `to` is -1. Damage costs only its own. */
static struct salvage_counts copy_packets(const struct packet_file *from, int to, off_t at, off_t end)
{
    struct salvage_counts counts = {0, 0};
    while (at < end) {
        off_t size = packet_at(from, at).size;
        off_t position = at;
        counts.packets += size && !from->is_metadata;
        if (!size || (to >= 0 && sendfile(to, from->fd, &position, (size_t)size) != size)) {
            size = MIN(PACKET_PAGE, end - at);
            counts.skipped += (uint64_t)size;
        }
        at += size;
    }
    return counts;
}

static struct salvage_counts salvage_file(const struct packet_file *file, const char *path, const char *copy,
                                          struct interval range)
{
    bool is_cut = range.end && !file->is_metadata;
    off_t at = is_cut ? packet_ending_after(file, range.begin) : 0;
    off_t end = is_cut ? packet_beginning_after(file, range.end) : file->size;
    struct salvage_counts counts = {0, 0};
    if (at >= end)
        return counts;
    if (end - at == file->size || end - at > LARGEST_COPY) {
        counts = packet_file_is_plain_text(file) ? counts : copy_packets(file, -1, 0, file->size);
        if (!counts.skipped && symlink(path, copy) == 0)
            return counts;
    }
    int to = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to >= 0) {
        counts = copy_packets(file, to, at, end);
        close(to);
    }
    return counts;
}

/* LTTng's index of a stream ends with its last packet's offset, and that one's size in bits. */
static uint64_t indexed_length(const char *index)
{
    enum { HEADER_WORDS = 4, ENTRY_SIZE_AT = 3 };
    uint32_t header[HEADER_WORDS];
    uint64_t last[2];
    int file = open(index, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    off_t size = lseek(file, 0, SEEK_END);
    bool is_read = pread(file, header, sizeof header, 0) == sizeof header && size > (off_t)sizeof header &&
                   pread(file, last, sizeof last, size - GUINT32_FROM_BE(header[ENTRY_SIZE_AT])) == sizeof last;
    if (file >= 0)
        close(file);
    return is_read ? GUINT64_FROM_BE(last[0]) + GUINT64_FROM_BE(last[1]) / CHAR_BIT : 0;
}

uint64_t salvage_missing_bytes(const char *chunk)
{
    g_autofree char *folder = g_build_filename(chunk, "index", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    uint64_t missing = 0;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *index = g_build_filename(folder, name, NULL);
        g_autofree char *stream = g_strdup_printf("%s/%.*s", chunk, (int)strcspn(name, "."), name);
        struct stat status;
        if (g_str_has_suffix(name, ".idx") && (stat(stream, &status) != 0 || !status.st_size))
            missing += indexed_length(index);
    }
    return missing;
}

bool salvage_chunk(const char *chunk, const char *view, struct interval range, struct salvage_counts *counts)
{
    g_autofree char *absolute = g_canonicalize_filename(chunk, NULL);
    g_autoptr(GDir) listing = g_dir_open(absolute, 0, NULL);
    uint64_t packets_before = counts->packets;
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(absolute, name, NULL);
        g_autofree char *copy = g_build_filename(view, name, NULL);
        struct packet_file file;
        if (!packet_file_open(&file, absolute, name))
            continue;
        struct salvage_counts own = salvage_file(&file, path, copy, range);
        counts->packets += own.packets;
        counts->skipped += own.skipped;
        close(file.fd);
    }
    return !range.end || counts->packets > packets_before;
}

bool salvage_is_safe_to_read(const char *chunk)
{
    struct packet_file file;
    if (!packet_file_open(&file, chunk, "metadata"))
        return false;
    bool safe = packet_file_is_plain_text(&file) || !copy_packets(&file, -1, 0, file.size).skipped;
    close(file.fd);
    return safe;
}
