/* Names for native frames, from the libraries on this machine. */
#include "model/frames.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

struct library {
    Dwfl *session;
    Dwfl_Module *module;
    char build_id[41];
    GHashTable *names; /* by address */
};

/* By build id on this machine only: the standard search may also ask a debuginfod server. */
static int find_debuginfo(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, const char *file,
                          const char *link, GElf_Word checksum, char **found)
{
    g_unsetenv("DEBUGINFOD_URLS");
    return dwfl_build_id_find_debuginfo(module, user, name, base, file, link, checksum, found);
}

static const struct library *open_library(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    static GHashTable *libraries;
    if (!libraries)
        libraries = g_hash_table_new(NULL, NULL);
    struct library *library = g_hash_table_lookup(libraries, path);
    if (library)
        return library;
    library = g_new0(struct library, 1);
    library->names = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(libraries, (void *)path, library);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return library;
    library->session = dwfl_begin(&callbacks);
    library->module = dwfl_report_elf(library->session, path, path, -1, 0, true);
    dwfl_report_end(library->session, NULL, NULL);
    const unsigned char *bits = NULL;
    GElf_Addr at = 0;
    int size = library->module ? dwfl_module_build_id(library->module, &bits, &at) : 0;
    for (size_t i = 0; (int)i < MIN(size, 20); i++)
        g_snprintf(library->build_id + 2 * i, 3, "%02x", bits[i]);
    return library;
}

/* Drops the parameters and template arguments, which can fill a screen. */
static const char *shorten(const char *name)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += *at == '<' || *at == '(';
        if (!depth)
            g_string_append_c(plain, *at);
        depth -= depth > 0 && (*at == '>' || *at == ')');
    }
    g_string_replace(plain, " const", "", 0);
    plain->str[strcspn(plain->str, "[")] = '\0';
    g_strstrip(plain->str);
    const char *space = strrchr(plain->str, ' '); /* a template's name begins with its return type */
    const char *start = space && !strstr(plain->str, "operator ") ? space + 1 : plain->str;
    return intern(g_str_has_prefix(start, "::") ? start + 2 : start);
}

static const char *readable(const char *symbol)
{
    static char *(*demangle)(const char *, char *, size_t *, int *);
    static void *runtime;
    if (!runtime && g_str_has_prefix(symbol, "_Z") && (runtime = dlopen("libstdc++.so.6", RTLD_LAZY)))
        demangle = (__typeof__(demangle))dlsym(runtime, "__cxa_demangle");
    int status = 0;
    char *full = demangle && g_str_has_prefix(symbol, "_Z") ? demangle(symbol, NULL, NULL, &status) : NULL;
    const char *name = full ? shorten(full) : intern(symbol);
    free(full);
    return name;
}

/* Empty if there is none. Each look-up reads all of a library's symbols, so its answer is kept. */
static const char *name_at(const struct library *library, uint32_t address)
{
    const char *name = g_hash_table_lookup(library->names, GUINT_TO_POINTER(address));
    if (name)
        return name;
    GElf_Off offset = 0;
    GElf_Sym symbol;
    name = dwfl_module_addrinfo(library->module, address, &offset, &symbol, NULL, NULL, NULL);
    name = name && offset < symbol.st_size ? readable(name) : "";
    g_hash_table_insert(library->names, GUINT_TO_POINTER(address), (void *)name);
    return name;
}

void symbolize(const char *path, const char *build_id, uint32_t address, struct frame *frame)
{
    const struct library *library = open_library(path);
    bool same = library->module && g_str_equal(library->build_id, build_id);
    const char *name = same ? name_at(library, address) : "";
    g_autofree char *unnamed = g_strdup_printf("%s+0x%x", base_name(path), address);
    frame->function = name[0] ? name : intern(unnamed);
    frame->line = 0;

    int line = 0;
    Dwfl_Line *row = same && frame->origin == ORIGIN_USER ? dwfl_module_getsrc(library->module, address) : NULL;
    const char *source = row ? dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL) : NULL;
    if (source) {
        frame->file = intern(source);
        frame->line = (uint32_t)line;
    }
    if (g_str_has_prefix(frame->function, "std::") || g_str_has_prefix(frame->function, "__gnu_cxx::"))
        frame->origin = ORIGIN_RUNTIME;
    else if (g_str_has_prefix(frame->function, "torch::") || g_str_has_prefix(frame->function, "c10::"))
        frame->origin = ORIGIN_PACKAGE;
}
