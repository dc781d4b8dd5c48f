/* Remembers on which line the latest samples found each thread, so that a slow call or span can name its line. */
#include "tracer/sample.h"

#include <stdlib.h>
#include <string.h>

#define SIGHTINGS 1024
#define NAMES 1024
#define RIVALS 16 /* lines that are counted for one span */

static struct sighting {
    uint64_t from, to; /* the thread was there at some moment between these */
    struct st_place own, explaining;
    pid_t tid;
} sightings[SIGHTINGS];
static uint64_t sighted;

/* A cache: a collision costs a name that is read again, or at worst an event without one. */
static struct name {
    uint64_t code;
    const char *file;
    char function[];
} * names[NAMES];

static struct name **slot_of(uint64_t code)
{
    return &names[(code >> 20) % NAMES];
}

static const struct name *name_of(uint64_t code)
{
    const struct name *name = *slot_of(code);
    return name && name->code == code ? name : NULL;
}

enum st_origin st_origin_of(const struct st_python_line *line)
{
    if (strstr(line->file, "/site-packages/") || strstr(line->file, "/dist-packages/"))
        return ST_ORIGIN_PACKAGE;
    bool generated = !line->file[0] || strncmp(line->file, "<frozen ", strlen("<frozen ")) == 0;
    return generated || strstr(line->file, "/lib/python3") || strstr(line->file, "/lib64/python3") ? ST_ORIGIN_RUNTIME
                                                                                                   : ST_ORIGIN_USER;
}

void st_places_learn(uint64_t code, const struct st_python_reader *reader, const struct st_python_frame *frame)
{
    struct st_python_line line;
    if (name_of(code) || !reader->describe(frame, &line) || st_code_id(line.function, line.file, "") != code)
        return;
    size_t function_size = strlen(line.function) + 1;
    size_t file_size = strlen(line.file) + 1;
    struct name *name = malloc(sizeof *name + function_size + file_size);
    if (!name)
        return;
    name->code = code;
    memcpy(name->function, line.function, function_size);
    name->file = memcpy(name->function + function_size, line.file, file_size);
    free(*slot_of(code));
    *slot_of(code) = name;
}

void st_places_note(const struct st_watch *watch, uint64_t from, uint64_t to)
{
    if (watch->place.code)
        sightings[sighted++ % SIGHTINGS] = (struct sighting){from, to, watch->place, watch->explaining, watch->tid};
}

void st_places_forget(void)
{
    sighted = 0;
}

struct st_place st_place_during(pid_t tid, uint64_t begin, uint64_t end, bool follow)
{
    struct {
        struct st_place place;
        int votes;
    } rivals[RIVALS] = {0};
    int best = 0;
    for (uint64_t i = sighted; i-- > 0 && sighted - i <= SIGHTINGS && sightings[i % SIGHTINGS].to >= begin;) {
        const struct sighting *sighting = &sightings[i % SIGHTINGS];
        if (sighting->tid != tid || sighting->from < begin || sighting->to > end)
            continue;
        struct st_place place = follow ? sighting->explaining : sighting->own;
        int at = 0;
        while (at < RIVALS && rivals[at].votes &&
               (rivals[at].place.code != place.code || rivals[at].place.line != place.line))
            at++;
        if (at == RIVALS)
            continue;
        rivals[at].place = place;
        if (++rivals[at].votes > rivals[best].votes)
            best = at;
    }
    return rivals[best].place;
}

void st_place_spell(struct st_place place, struct st_annotations *annotations)
{
    const struct name *name = place.code ? name_of(place.code) : NULL;
    if (!name)
        return;
    annotations->caller = annotations->function = name->function;
    annotations->file = name->file;
    annotations->line = place.line;
}
