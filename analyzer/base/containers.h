/* Loops over GLib's arrays, and sums by name. */
#ifndef BASE_CONTAINERS_H
#define BASE_CONTAINERS_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#define ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(type))
#define EACH(type, item, array)                                                                                   \
    for (type *item = (type *)(void *)(array)->data; item && item < (type *)(void *)(array)->data + (array)->len; \
         item++)
#define EACH_POINTER(type, item, array)                            \
    for (type *item = NULL, **item##_at = (type **)(array)->pdata; \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at); item##_at++)
#define ORDER(one, other) (((one) > (other)) - ((one) < (other)))

int by_int32(const void *one, const void *other);

/* Sorts structs by a member that is a double. Equal ones keep their order. */
#define SORT_LARGEST_FIRST(array, type, member) sort_largest_first(array, offsetof(type, member))
void sort_largest_first(GArray *array, size_t offset);

/* A tally is an array of these, in the order in which the names first came. The names must outlast it. */
struct amount {
    const char *name;
    double value;
};
void tally_add(GArray *tally, const char *name, double value);
double tally_of(const GArray *tally, const char *name); /* 0 for a name that it lacks */

#endif
