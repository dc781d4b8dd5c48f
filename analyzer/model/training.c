#include "model/training.h"

#define IN_MODEL 0.1 /* of some code's time: a transform may pass through a layer now and then */

static bool passes_through(struct frames *frames, uint32_t stack, const char *const *files)
{
    struct frame all[MAX_FRAMES];
    bool found = false;
    for (int i = frames_expand(frames, stack, all); i-- > 0;) {
        if (frame_is_import(&all[i]))
            return false;
        for (const char *const *file = files; *file; file++)
            found |= frame_is(&all[i], NULL, *file) && !frame_is(&all[i], NULL, "/grad_mode.py") &&
                     !frame_is(&all[i], NULL, "/profiler.py");
    }
    return found;
}

bool stack_updates_model(struct frames *frames, uint32_t stack)
{
    static const char *const files[] = {"/torch/autograd/__init__.py", "/torch/optim/", "/optax/", "/eager/backprop.py",
                                        NULL};
    return passes_through(frames, stack, files);
}

bool stack_runs_model(struct frames *frames, uint32_t stack)
{
    static const char *const files[] = {
        "/torch/autograd/",  "/torch/nn/modules/linear.py", "/torch/nn/modules/conv.py",    "/flax/",
        "/jax/_src/pjit.py", "/keras/src/backend/",         "/eager/polymorphic_function/", NULL};
    return passes_through(frames, stack, files) || stack_updates_model(frames, stack);
}

bool stack_multiplies_matrices(struct frames *frames, uint32_t stack)
{
    static const char *const products[] = {ST_MATRIX_PRODUCT, "matmul", "mm", "bmm", "einsum", "linear", NULL};
    struct frame all[MAX_FRAMES];
    return frames_expand(frames, stack, all) && g_strv_contains(products, all->calls);
}

/* Without a GPU runtime a tensor's own methods wait for nothing, but another device's may be written in Python. An
 * image transform converts types with `to`. */
enum device_call stack_device_call(struct frames *frames, uint32_t stack, bool has_gpu)
{
    static const char *const uploads[] = {"to", "cuda", "copy_", NULL};
    static const char *const others[] = {"cpu", "item", "synchronize", NULL};
    struct frame all[MAX_FRAMES];
    for (int i = frames_expand(frames, stack, all); i-- > !has_gpu;) {
        if (frame_is(&all[i], NULL, "/torchvision/transforms/"))
            break;
        if (g_strv_contains(uploads, all[i].calls))
            return DEVICE_CALL_UPLOAD;
        if (g_strv_contains(others, all[i].calls))
            return DEVICE_CALL_OTHER;
    }
    return DEVICE_CALL_NONE;
}

double profile_share(struct frames *frames, profile *from, stack_test *test)
{
    double seconds = 0;
    g_autoptr(GArray) entries = profile_entries(from);
    EACH(struct profile_entry, entry, entries)
        seconds += test(frames, entry->stack) ? entry->seconds : 0;
    return seconds > 0 ? seconds / profile_seconds(from) : 0;
}

bool is_step(struct frames *frames, profile *own, profile *around)
{
    return profile_share(frames, own, stack_updates_model) > 0 ||
           profile_share(frames, own, stack_runs_model) >= IN_MODEL ||
           (profile_share(frames, own, stack_multiplies_matrices) >= IN_MODEL &&
            profile_share(frames, around, stack_runs_model) <= 0);
}
