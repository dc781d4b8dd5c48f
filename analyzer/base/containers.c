#include "base/containers.h"

static int by_member(const void *one, const void *other, void *offset)
{
    return ORDER(G_STRUCT_MEMBER(double, other, GPOINTER_TO_SIZE(offset)),
                 G_STRUCT_MEMBER(double, one, GPOINTER_TO_SIZE(offset)));
}

void sort_largest_first(GArray *array, size_t offset)
{
    g_array_sort_with_data(array, by_member, GSIZE_TO_POINTER(offset));
}

static struct amount *find(const GArray *tally, const char *name)
{
    EACH(struct amount, amount, tally)
        if (g_str_equal(amount->name, name))
            return amount;
    return NULL;
}

void tally_add(GArray *tally, const char *name, double value)
{
    struct amount *known = find(tally, name);
    if (known)
        known->value += value;
    else
        g_array_append_val(tally, ((struct amount){name, value}));
}

double tally_of(const GArray *tally, const char *name)
{
    const struct amount *known = find(tally, name);
    return known ? known->value : 0;
}

int by_int32(const void *one, const void *other)
{
    return ORDER(*(const gint32 *)one, *(const gint32 *)other);
}
