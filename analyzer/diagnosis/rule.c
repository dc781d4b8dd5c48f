#include "diagnosis/rule.h"

/* The linker's bounds of the section. */
extern const struct rule *const first_rule[] __asm__("__start_stalltrace_rules");
extern const struct rule *const end_of_rules[] __asm__("__stop_stalltrace_rules");

static size_t count_rules(void)
{
    return ((uintptr_t)end_of_rules - (uintptr_t)first_rule) / sizeof(void *);
}

GPtrArray *rules_list(void)
{
    GPtrArray *rules = g_ptr_array_new();
    for (size_t i = 0; i < count_rules(); i++)
        g_ptr_array_add(rules, (void *)first_rule[i]);
    return rules;
}

const struct rule *rule_named(const char *name)
{
    for (size_t i = 0; i < count_rules(); i++)
        if (g_strcmp0(first_rule[i]->name, name) == 0)
            return first_rule[i];
    return NULL;
}

double trap_figure(const struct trap_finding *trap, const char *name)
{
    for (const struct amount *figure = trap->figures; figure < trap->figures + MAX_FIGURES; figure++)
        if (g_strcmp0(figure->name, name) == 0)
            return figure->value;
    return 0;
}

void trap_set_figure(struct trap_finding *trap, const char *name, double value)
{
    for (struct amount *figure = trap->figures; figure < trap->figures + MAX_FIGURES; figure++)
        if (!figure->name || g_str_equal(figure->name, name)) {
            *figure = (struct amount){intern(name), value};
            return;
        }
}

static bool are_at_different_lines(const struct trap_finding *one, const struct trap_finding *other)
{
    const struct place *first = &one->hot.lines[0].place;
    const struct place *second = &other->hot.lines[0].place;
    return first->own && second->own && (first->file != second->file || first->line != second->line);
}

static bool supersedes(const struct trap_finding *one, const struct trap_finding *other)
{
    const struct rule *rule = rule_named(one->name);
    for (size_t i = 0; i < G_N_ELEMENTS(rule->supersedes); i++)
        if (g_strcmp0(rule->supersedes[i], other->name) == 0)
            return one->loader == other->loader && !are_at_different_lines(one, other);
    return false;
}

void traps_drop_superseded(GArray *traps)
{
    g_autoptr(GArray) all = g_array_copy(traps);
    for (guint i = traps->len; i-- > 0;) {
        bool is_superseded = false;
        EACH(struct trap_finding, trap, all)
            is_superseded |= supersedes(trap, &g_array_index(all, struct trap_finding, i));
        if (is_superseded)
            g_array_remove_index(traps, i);
    }
}
