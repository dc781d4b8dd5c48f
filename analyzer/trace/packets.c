#include "trace/packets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 64
#define TIME_AT 32

/* Where LTTng's packets keep their sizes, in bits. */
struct packet_format {
    uint32_t magic;
    size_t content_at, size_at, width;
};
static const struct packet_format stream_format = {0xc1fc1fc1, 48, 56, 8};
static const struct packet_format metadata_format = {0x75d11d57, 24, 28, 4};

bool packet_file_open(struct packet_file *file, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    int fd = name[0] == '.' ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        *file = (struct packet_file){fd, status.st_size, g_str_equal(name, "metadata")};
        return true;
    }
    if (fd >= 0)
        close(fd);
    return false;
}

bool packet_file_is_plain_text(const struct packet_file *file)
{
    uint32_t magic = 0;
    return file->is_metadata &&
           (pread(file->fd, &magic, sizeof magic, 0) != sizeof magic || magic != metadata_format.magic);
}

struct packet packet_at(const struct packet_file *file, off_t at)
{
    const struct packet_format *format = file->is_metadata ? &metadata_format : &stream_format;
    struct packet packet = {.at = at};
    unsigned char head[HEAD_BYTES];
    uint64_t content = 0;
    uint64_t size = 0;
    if (pread(file->fd, head, sizeof head, at) != sizeof head ||
        memcmp(head, &format->magic, sizeof format->magic) != 0)
        return packet;
    memcpy(&content, head + format->content_at, format->width);
    memcpy(&size, head + format->size_at, format->width);
    memcpy(&packet.time, head + TIME_AT, sizeof packet.time);
    bool sane = size / 8 >= sizeof head && size % 8 == 0 && content <= size && size / 8 <= (uint64_t)(file->size - at);
    packet.size = sane ? (off_t)(size / 8) : 0;
    return packet;
}

/* The first whole packet that begins in [at, end). */
static struct packet packet_from(const struct packet_file *file, off_t at, off_t end)
{
    struct packet packet = {0};
    for (; at < end && !packet.size; at += PACKET_PAGE)
        packet = packet_at(file, at);
    return packet;
}

static off_t search(const struct packet_file *file, uint64_t time, bool by_end)
{
    off_t found = file->size;
    for (off_t low = 0, high = file->size; low < high;) {
        off_t middle = low + (high - low) / 2 / PACKET_PAGE * PACKET_PAGE;
        struct packet packet = packet_from(file, middle, high);
        if (packet.size && (by_end ? packet.time.end : packet.time.begin) <= time) {
            low = packet.at + packet.size;
        } else {
            found = packet.size ? packet.at : found;
            high = middle;
        }
    }
    return found;
}

off_t packet_beginning_after(const struct packet_file *file, uint64_t time)
{
    return search(file, time, false);
}

off_t packet_ending_after(const struct packet_file *file, uint64_t time)
{
    return search(file, time, true);
}

static void add_file(struct interval *extent, const struct packet_file *file)
{
    struct packet first = packet_from(file, 0, file->size);
    struct packet last = {0};
    for (off_t at = (file->size - 1) / PACKET_PAGE * PACKET_PAGE; first.size && !last.size && at >= 0;
         at -= PACKET_PAGE)
        last = packet_at(file, at);
    if (first.size)
        *extent = (struct interval){MIN(extent->begin, first.time.begin), MAX(extent->end, last.time.end)};
}

struct interval trace_extent(const struct recording *recording)
{
    struct interval extent = {UINT64_MAX, 0};
    for (guint i = 0; i < recording->chunks->len; i++) {
        g_autoptr(GDir) listing = g_dir_open(recording->chunks->pdata[i], 0, NULL);
        for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
            struct packet_file file;
            if (!packet_file_open(&file, recording->chunks->pdata[i], name))
                continue;
            if (!file.is_metadata)
                add_file(&extent, &file);
            close(file.fd);
        }
    }
    return extent.begin < extent.end ? extent : (struct interval){0, 0};
}
