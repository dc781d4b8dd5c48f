/* The embedded probes as code. Compiling them takes longer than starting an interpreter does, so the first process of a
 * recording leaves its code in the shared state for the others. */
#include "preload/core/host.h"
#include "preload/python/api.h"

#include <string.h>

/* The modules run in this order, so each may import those before it. The adapters run last: the build defines
 * ST_ADAPTERS from the files in their folder. */
#define MODULES(M) \
    M(modules)     \
    M(watching)    \
    M(describe)    \
    M(decoders) M(steps) M(conditions) M(custom_loaders) M(loaders) M(sections) M(errors) M(batches) M(images)

#define EMBED(symbol, file)                                                                              \
    __asm__(".pushsection .rodata\n.local " #symbol "\n" #symbol ": .incbin \"shim/preload/python/" file \
            "\"\n.byte 0\n.popsection");                                                                 \
    extern const char symbol[] __attribute__((visibility("hidden")));
#define EMBED_MODULE(name) EMBED(module_##name, #name ".py")
#define EMBED_ADAPTER(name) EMBED(adapter_##name, "adapters/" #name ".py")
MODULES(EMBED_MODULE)
ST_ADAPTERS(EMBED_ADAPTER)

#define MODULE_SOURCE(name) module_##name,
#define ADAPTER_SOURCE(name) adapter_##name,

#define MODULE_NAME(name) #name,
#define ADAPTER_NAME(name) "adapters." #name,
const char *const st_probe_modules[] = {MODULES(MODULE_NAME) ST_ADAPTERS(ADAPTER_NAME)};

#define MARSHAL_VERSION 4

enum { EMPTY, CLAIMED, FILLED };

/* Code fits only the very build of CPython, and the very sources, that it was compiled by and from. */
static uint64_t key_of(const char *const *sources, size_t count)
{
    uint64_t key = st_mix_text(0, py.Py_GetVersion());
    for (size_t i = 0; i < count; i++)
        key = st_mix_text(key, sources[i]);
    return key;
}

static void share(struct st_shared_code *shared, uint64_t key, PyObject *codes)
{
    uint32_t empty = EMPTY;
    char *bytes = NULL;
    ssize_t size = 0;
    if (!atomic_compare_exchange_strong(&shared->state, &empty, CLAIMED))
        return;
    PyObject *packed = py.PyMarshal_WriteObjectToString(codes, MARSHAL_VERSION);
    if (!packed) {
        py.PyErr_Clear();
    } else if (py.PyBytes_AsStringAndSize(packed, &bytes, &size) == 0 && (size_t)size <= sizeof shared->bytes) {
        memcpy(shared->bytes, bytes, (size_t)size);
        shared->size = (uint32_t)size;
        shared->key = key;
        shared->state = FILLED;
    }
    py.Py_DecRef(packed);
}

static PyObject *compile(const char *const *sources, size_t count)
{
    PyObject *codes = py.PyTuple_New((ssize_t)count);
    for (size_t i = 0; codes && i < count; i++) {
        PyObject *code = py.Py_CompileString(sources[i], "<stalltrace>", PY_FILE_INPUT);
        if (!code || py.PyTuple_SetItem(codes, (ssize_t)i, code) != 0) {
            py.Py_DecRef(codes);
            return NULL;
        }
    }
    return codes;
}

PyObject *st_probes_code(void)
{
    static const char *const sources[] = {MODULES(MODULE_SOURCE) ST_ADAPTERS(ADAPTER_SOURCE)};
    if (!st_shim.shared)
        return compile(sources, ST_COUNT(sources));
    struct st_shared_code *shared = &st_shim.shared->code;
    uint64_t key = key_of(sources, ST_COUNT(sources));
    if (shared->state == FILLED && shared->key == key)
        return py.PyMarshal_ReadObjectFromString(shared->bytes, shared->size);
    PyObject *codes = compile(sources, ST_COUNT(sources));
    if (codes)
        share(shared, key, codes);
    return codes;
}
