/* The members of a diagnosis by name: how each is stored in a summary, and how two parts' values make one. */
#ifndef HISTORY_SHAPES_H
#define HISTORY_SHAPES_H

#include "diagnose/diagnosis.h"

enum member_type {
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_INT,
    TYPE_UNSIGNED,
    TYPE_INT64,
    TYPE_DOUBLE,
    TYPE_TEXT,
    TYPE_CAUSE,
    TYPE_CAUSES,
    TYPE_TRAP,
    TYPE_STRUCT,
    TYPE_ARRAY,  /* a GArray of a shape */
    TYPE_PACKED, /* the same, stored as its bytes, whose layout must never change */
};

enum joining {
    JOIN_FIRST, /* the earlier part's, unless that is zero */
    JOIN_LAST,  /* the later part's, unless that is zero */
    JOIN_SUM,
    JOIN_MOST,
    JOIN_MEAN,    /* by the weights that the caller gives */
    JOIN_HEAVIER, /* that of the part with the larger weight */
    JOIN_MEMBERS, /* a struct's, each in its own way */
    JOIN_OWN,     /* by code in join.c, or not at all */
};

struct member {
    const char *name;
    size_t offset, size, count; /* `size` is that of one of `count` */
    enum member_type type;
    enum joining joining;
    const struct shape *shape;
};

struct shape {
    size_t size, count;
    const struct member *members;
};

extern const struct shape diagnosis_shape, loader_shape, load_shape, worker_shape, finding_shape, trap_shape,
    trainer_shape, thread_shape, pool_shape, gpu_shape, failing_shape;

double member_number(const struct member *member, const void *value);
void member_set_number(const struct member *member, void *value, double number);

/* `weight` is the later part's share of both. */
void shape_join(const struct shape *shape, void *earlier, const void *later, double weight);

/* stored.c. A member that is zero is left out, and one that is missing is read as zero, so any release reads any. */
char *diagnosis_to_text(const struct diagnosis *diagnosis);
struct diagnosis *diagnosis_from_text(const char *text); /* NULL if it is no JSON object */

#endif
