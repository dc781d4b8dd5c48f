/* The members of a diagnosis: how each is stored in a summary, how two parts' values make one, and what must be freed.
 */
#ifndef DIAGNOSIS_SCHEMA_H
#define DIAGNOSIS_SCHEMA_H

#include "diagnosis/diagnosis.h"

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
    TYPE_STRUCT,
    TYPE_ARRAY,  /* a GArray of a schema */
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
    const char *name;           /* NULL if a summary leaves it out */
    size_t offset, size, count; /* `size` is that of one of `count` */
    enum member_type type;
    enum joining joining;
    const struct schema *schema;
};

struct schema {
    size_t size, count;
    const struct member *members;
};

extern const struct schema diagnosis_schema, loader_schema, load_schema, worker_schema, finding_schema, trap_schema,
    trainer_schema, thread_schema, pool_schema, gpu_schema, failing_schema;

double member_number(const struct member *member, const void *value);
void member_set_number(const struct member *member, void *value, double number);

/* `weight` is the later part's share of both. */
void schema_join(const struct schema *schema, void *earlier, const void *later, double weight);

/* stored.c. A member that is zero is left out, and one that is missing is read as zero, so any release reads any. */
char *diagnosis_to_text(const struct diagnosis *diagnosis);
struct diagnosis *diagnosis_from_text(const char *text); /* NULL if it is no JSON object */

#endif
