/* The traps of a fetch in any library: it takes in, opens or copies far more than it delivers. */
#include "rules/rules.h"

#include <string.h>

#define USUAL_PAGE_KB 4 /* where a trace does not say */
#define HUGE_PAGE_BYTES (2 << 20)

/* Native functions, by the names that a line calls them by. */
#define BUILDERS                                                                                                  \
    " tensor as_tensor Tensor FloatTensor DoubleTensor LongTensor IntTensor ByteTensor array asarray asanyarray " \
    "fromiter stack vstack tolist "
#define COPIERS " copy clone astype contiguous ascontiguousarray cat concatenate float double to "
#define ROW_READERS " as_py to_pylist to_pydict "
#define OPENERS " open connect File dataset "
#define CHEAP                                                                                                        \
    " len range int list tuple zip append get items values getdata from_numpy numpy reshape view permute transpose " \
    "unsqueeze squeeze detach slice column take "

/* The fetches that the loop waited for, and a batch's share of what they took in. */
struct scene {
    const struct attribution *attribution;
    const struct model *model;
    profile *stacks; /* weighed by that waiting */
    double samples;
    struct fetch_io fetch_io;
    int loader;
    GArray *traps;
};

static double share_of(const struct scene *scene, profile *part)
{
    return profile_seconds(part) / profile_seconds(scene->stacks);
}

/* Adds the trap if these stacks are enough of the waiting to matter, and frees them. */
static bool add_if_costly(const struct scene *scene, struct trap_finding trap, profile *stacks)
{
    trap.loader = scene->loader;
    trap.explains = FETCH_CAUSES;
    trap.seconds = rounded(profile_seconds(stacks));
    trap.share = rounded(share_of(scene, stacks));
    double least_s = MAX(COSTLY_TRAP * scene->attribution->loader->loop_s, SHORTEST_TRAP_S);
    bool matters = trap.share >= TELLING && trap.seconds >= least_s;
    if (matters)
        trap_add(scene->traps, trap, scene->model, stacks);
    profile_clear(&stacks);
    return matters;
}

static profile *those_that(const struct scene *scene, descent_test *test)
{
    return profile_select(scene->model, scene->stacks, test);
}

static profile *at_hottest_line(const struct scene *scene)
{
    struct hot_lines hot = hot_lines_in(scene->model, scene->stacks);
    return hot.count ? profile_at_line(scene->model, scene->stacks, &hot.lines[0].place) : NULL;
}

/* Every step up to the one that shrinks an image pays for its size. */
static bool handles_image(const struct descent *descent)
{
    static const char *const libraries[] = {"/PIL/",     "/torchvision/",    "/imageio/",
                                            "/skimage/", "/albumentations/", NULL};
    return descent_enters(descent, libraries) ||
           descent_runs_natively(descent, " imread imdecode resize cvtColor ", CHEAP COPIERS);
}

static bool find_large_images(const struct scene *scene)
{
    struct st_decoded decoded = loader_decodings(scene->attribution->loader);
    double delivered = scene->attribution->load.batch.pixels / scene->samples * decoded.samples;
    if (!decoded.images || delivered <= 0 ||
        (double)decoded.pixels < MAX(FAR_MORE * delivered, LEAST_DECODED * decoded.images))
        return false;
    struct excess_evidence excess = {.decoded_pixels = (double)decoded.pixels / decoded.images,
                                     .delivered_pixels = delivered / decoded.images,
                                     .are_jpegs = 2 * decoded.jpegs > decoded.images};
    struct trap_finding trap = {TRAP_over_read, .excess = excess};
    return add_if_costly(scene, trap, those_that(scene, handles_image));
}

static bool reads_too_much(const struct scene *scene)
{
    const struct load *load = &scene->attribution->load;
    double read = scene->fetch_io.read_bytes;
    double reading_s = (load->fetch_parts[ST_STORAGE] + load->fetch_parts[ST_NETWORK]) / (double)MAX(load->fetches, 1);
    return load->batch.bytes > 0 && read >= FAR_MORE * load->batch.bytes && read >= LEAST_READ * scene->samples &&
           (read >= SLOWEST_DECODER * scene->fetch_io.cpu_s || reading_s >= TELLING * load->mean_fetch_s);
}

static bool is_opener(const struct frame *frame)
{
    return frame_is(frame, "__init__", NULL) || strstr(frame->function, "open");
}

static bool opens(const struct descent *descent)
{
    const struct frame *call = descent->call;
    for (int i = 0; i < descent->below; i++)
        if (frame_is(&descent->frames[i], "getmembers", "/tarfile.py")) /* it reads its directory on first use */
            return true;
    return (call && (is_opener(call) || (call > descent->frames && is_opener(call - 1)))) ||
           descent_runs_natively(descent, OPENERS, CHEAP);
}

static bool opens_or_waits_for_file(const struct descent *descent)
{
    return descent->state == ST_STORAGE || opens(descent);
}

/* A file that is read whole for each sample is both traps, unless opening it is what reads it. */
static bool find_reading(const struct scene *scene)
{
    struct excess_evidence excess = {.bytes = scene->fetch_io.read_bytes,
                                     .reopens = scene->fetch_io.reopens / scene->samples};
    struct trap_finding reopened = {TRAP_reopened, .paths = {loader_reopened_path(scene->attribution->loader)},
                                    .excess = excess};
    bool reopens = reopened.paths[0] && excess.reopens >= MOST_SAMPLES;
    bool over_reads = reads_too_much(scene);
    if (reopens && add_if_costly(scene, reopened, those_that(scene, over_reads ? opens : opens_or_waits_for_file)))
        return true;
    if (!over_reads ||
        !add_if_costly(scene, (struct trap_finding){TRAP_over_read, .excess = excess}, at_hottest_line(scene)))
        return false;
    if (reopens && excess.bytes / scene->samples <= LARGEST_KEPT)
        add_if_costly(scene, reopened, at_hottest_line(scene));
    return true;
}

static bool indexes_table(const struct descent *descent)
{
    static const char *const libraries[] = {"/pandas/core/", "/polars/dataframe/", "/polars/series/",
                                            "/xarray/core/", "/astropy/table/",    "/scipy/sparse/"};
    static const char *const kinds[] = {"Frame.", "Series.", "Table.", "Indexer."};
    const struct frame *call = descent->call;
    for (size_t i = 0; call && i < G_N_ELEMENTS(libraries); i++)
        if (frame_is(call, NULL, libraries[i]))
            return true;
    for (size_t i = 0; call && i < G_N_ELEMENTS(kinds); i++)
        if (strstr(call->function, kinds[i]) && frame_is(call, "__getitem__", NULL))
            return true;
    if (descent->own && call && frame_is(call, "__getitem__", "-packages/datasets/"))
        return !descent_enters(descent, (const char *[]){"/datasets/features/image.py", "/datasets/features/audio.py",
                                                         "/datasets/features/video.py", NULL});
    return descent->own && !call && descent_runs_natively(descent, ROW_READERS, CHEAP);
}

static bool copies(const struct descent *descent)
{
    return (descent->call && descent->call->origin == ORIGIN_RUNTIME && frame_is(descent->call, NULL, "/copy.py")) ||
           descent_runs_natively(descent, " copy clone ", CHEAP COPIERS);
}

static bool builds_array(const struct descent *descent)
{
    return descent_runs_natively(descent, BUILDERS, CHEAP COPIERS);
}

/*
 * The stacks take far longer for each byte of a batch than one copy of it would. Only time in user mode
 * counts: the kernel's is for fresh or shared pages, which any batch needs.
 */
static bool find_slow_bytes(const struct scene *scene, enum trap trap, descent_test *test)
{
    profile *stacks = those_that(scene, test);
    double cpu_s = share_of(scene, stacks) * scene->fetch_io.cpu_s;
    double user_s = MIN(cpu_s, scene->fetch_io.cpu_s - scene->fetch_io.kernel_s);
    double batch_bytes = scene->attribution->load.batch.bytes;
    if (batch_bytes <= 0 || user_s < MAX(SLOW_BYTE_S * batch_bytes, SLOW_BUILD_S))
        profile_clear(&stacks);
    return add_if_costly(scene, (struct trap_finding){trap, .excess.cpu_s = cpu_s}, stacks);
}

/* Per fetch. Pages that a worker copies from its parent are a trap of their own. */
static double faults_on_fresh_pages(const struct scene *scene)
{
    double inherited = 0;
    g_autoptr(GPtrArray) processes = loader_fetchers(scene->attribution->loader, &(uint32_t){0});
    EACH_POINTER(struct process, process, processes)
        inherited += (double)process->copied_kb / (process->page_kb ? process->page_kb : USUAL_PAGE_KB);
    return scene->fetch_io.minor_faults - inherited / scene->fetch_io.fetches;
}

static bool is_on_cpu(const struct descent *descent)
{
    return descent->state == ST_CPU && !handles_image(descent);
}

/* One fault may clear a huge page, so the kernel's time says more of the bytes than the count does. */
static bool find_fresh_pages(const struct scene *scene)
{
    const struct load *load = &scene->attribution->load;
    double in_calls_s =
        load->fetch_parts[ST_STORAGE] + load->fetch_parts[ST_NETWORK] + load->fetch_parts[ST_SUBPROCESS];
    struct excess_evidence excess = {.faults = faults_on_fresh_pages(scene),
                                     .cpu_s = scene->fetch_io.kernel_s - in_calls_s / (double)MAX(load->fetches, 1)};
    if (load->batch.bytes <= 0 ||
        excess.faults < MAX(FAR_MORE * load->batch.bytes / HUGE_PAGE_BYTES, FEWEST_FAULTS * scene->samples) ||
        excess.cpu_s < MAX(FAR_MORE * FRESH_BYTE_S * load->batch.bytes, IN_KERNEL * scene->fetch_io.cpu_s))
        return false;
    return add_if_costly(scene, (struct trap_finding){TRAP_copying, .excess = excess}, those_that(scene, is_on_cpu));
}

static struct fetch_io per_fetch(struct fetch_io all)
{
    double count = MAX(all.fetches, 1);
    return (struct fetch_io){count,
                             all.read_bytes / count,
                             all.reopens / count,
                             all.minor_faults / count,
                             all.cpu_s / count,
                             all.kernel_s / count};
}

void fetch_traps_find(const struct attribution *attribution, int id, GArray *traps)
{
    struct scene scene = {.attribution = attribution,
                          .model = attribution->model,
                          .samples = MAX(attribution->loader->options.batch_size, 1),
                          .fetch_io = per_fetch(loader_fetch_io(attribution->loader)),
                          .loader = id,
                          .traps = traps};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct charge *charge = &attribution->charges[cause];
        if ((FETCH_CAUSES & CAUSE_BIT(cause)) && profile_seconds(charge->stacks) > 0)
            profile_merge(&scene.stacks, charge->stacks, charge->seconds / profile_seconds(charge->stacks));
    }
    if (profile_seconds(scene.stacks) > 0) {
        bool takes_in_more = find_large_images(&scene) || find_reading(&scene); /* which also fills fresh pages */
        bool indexes =
            add_if_costly(&scene, (struct trap_finding){.trap = TRAP_row_access}, those_that(&scene, indexes_table));
        bool has_copies =
            !takes_in_more && !indexes && (find_slow_bytes(&scene, TRAP_copying, copies) || find_fresh_pages(&scene));
        if (!takes_in_more && !indexes && !has_copies)
            find_slow_bytes(&scene, TRAP_slow_conversion, builds_array);
    }
    profile_clear(&scene.stacks);
}
