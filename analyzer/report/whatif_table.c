#include "report/report.h"

#include <math.h>

static const char *say_flag(const json_t *row, const char *key)
{
    return json_is_true(json_object_get(row, key)) ? "True" : "False";
}

void print_what_if(FILE *out, const json_t *loader)
{
    const json_t *rows = json_object_get(loader, "what_if");
    fputc('\n', out);
    if (json_array_size(rows))
        print_line(out, "  num_workers  prefetch_factor  persistent_workers  in_order       loop  change");
    EACH_JSON(row, rows) {
        bool current = json_is_true(json_object_get(row, "current"));
        print_line(out, "  %11.0f  %15.0f  %18s  %8s  %9s  %+5ld%%%s%s", number_in(row, "num_workers"),
                   number_in(row, "prefetch_factor"), say_flag(row, "persistent_workers"), say_flag(row, "in_order"),
                   say_time(number_in(row, "loop_s")),
                   lround(100 * (number_in(row, "loop_s") / MAX(number_in(loader, "loop_s"), 1e-9) - 1)),
                   current ? "  this run" : "", row == whatif_row(loader, "recommended") ? "  ← recommended" : "");
    }
    EACH_JSON(caveat, json_object_get(loader, "what_if_caveats"))
        print_wrapped(out, "", 2, json_string_value(caveat));
}
