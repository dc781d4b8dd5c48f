/* The words of the traps that any library can have. Its name, where it is known, only makes the advice more exact. */
#include "advise/words.h"

#define WHOLE_SAMPLE 0.95

static bool mentions(const struct words *words, const char *name)
{
    return hottest_mentions(&words->trap->hot, name);
}

/* As " at data.py:31", or nothing. */
static const char *say_at(const struct words *words)
{
    const struct hot_lines *hot = &words->trap->hot;
    return hot->count && hot->lines[0].place.own ? intern_printf(" at %s", say_line(&hot->lines[0].place)) : "";
}

static const char *say_megapixels(double pixels)
{
    return intern_printf("%.*g", pixels < 1e8 ? 2 : 3, pixels / 1e6);
}

static void on_large_images(struct words *words)
{
    const struct excess_evidence *images = &words->trap->excess;
    SAY(words->evidence, "images are decoded at %s megapixels and delivered at %s",
        say_megapixels(images->decoded_pixels), say_megapixels(images->delivered_pixels));
    SAY(words->fix, "Resize the files once");
    if (images->are_jpegs)
        SAY(words->fix, ", or decode them smaller: call image.draft(\"RGB\", size) right after Image.open()");
    else if (mentions(words, "cv2."))
        SAY(words->fix, ", or decode JPEGs smaller with cv2.IMREAD_REDUCED_COLOR_4");
    SAY(words->fix, ". If you use crops at full detail, store tiles.");
}

void on_over_read(struct words *words)
{
    static const struct {
        const char *name, *advice;
    } ways[] = {{"soundfile", "pass soundfile.read start= and stop="},
                {"torchaudio", "pass frame_offset= and num_frames="},
                {"librosa", "pass offset= and duration="},
                {"wavfile", "pass mmap=True"},
                {"numpy.load", "pass mmap_mode=\"r\", with .npy files"},
                {"fromfile", "pass offset= and count=, or use np.memmap"},
                {"torch.serialization", "pass mmap=True"},
                {"parquet", "name the columns, and write smaller row groups or read them in order"},
                {"h5py", "index the dataset itself, and store it in chunks of a sample's size"},
                {"zarr", "store it in chunks of a sample's size"},
                {"nibabel", "slice image.dataobj, with uncompressed files"}};
    if (words->trap->excess.decoded_pixels > 0) {
        on_large_images(words);
        return;
    }
    const char *advice = "seek to it or map the file, or store smaller chunks or closer keyframes";
    for (size_t i = G_N_ELEMENTS(ways); i-- > 0;)
        advice = mentions(words, ways[i].name) ? ways[i].advice : advice;
    SAY(words->evidence, "a batch of %s takes %s of reading", say_bytes(words->load->batch.bytes),
        say_bytes(words->trap->excess.bytes));
    SAY(words->fix, "Read only the part that a sample uses%s: %s.", say_at(words), advice);
}

void on_reopened(struct words *words)
{
    double reopens = words->trap->excess.reopens;
    bool loads_it = trap_of_loader(words->diagnosis, words->trap->loader, TRAP_over_read);
    SAY(words->evidence, "a file that was opened before is opened again for ");
    if (reopens < WHOLE_SAMPLE)
        SAY(words->evidence, "%.0f%% of the samples", 100 * reopens);
    else
        SAY(words->evidence, "each sample");
    SAY(words->evidence, ", most often %s", words->trap->paths[0]);
    SAY(words->fix, "%s it once%s, on first use, and keep it on the dataset%s.", loads_it ? "Load" : "Open",
        words->loader->options.num_workers ? " in each worker" : "", loads_it ? ", if it fits in memory" : "");
}

void on_row_access(struct words *words)
{
    SAY(words->evidence, "%.0f%% of a fetch goes to looking up rows in a table", 100 * words->trap->share);
    SAY(words->fix, "Take the columns as arrays once, in __init__ (%s), and index those%s.",
        mentions(words, "datasets/") ? ".with_format(\"numpy\")[name]" : "column.to_numpy()", say_at(words));
}

void on_slow_conversion(struct words *words)
{
    double cpu_s = words->trap->excess.cpu_s;
    SAY(words->evidence, "building a batch's %s of arrays takes %s, or %.0f ns a byte, where a copy takes under 1",
        say_bytes(words->load->batch.bytes), say_time(cpu_s), 1e9 * cpu_s / words->load->batch.bytes);
    SAY(words->fix,
        "Use no Python lists of numbers or of arrays%s: keep each sample an array, and join them with "
        "torch.from_numpy(np.stack(arrays)).",
        say_at(words));
}

void on_copying(struct words *words)
{
    const struct excess_evidence *excess = &words->trap->excess;
    SAY(words->evidence, "a batch of %s takes ", say_bytes(words->load->batch.bytes));
    if (excess->faults > 0)
        SAY(words->evidence, "%s in the kernel, with %s page faults on fresh memory", say_time(excess->cpu_s),
            say_count(excess->faults));
    else
        SAY(words->evidence, "%s of copying", say_time(excess->cpu_s));
    if (mentions(words, "deepcopy"))
        SAY(words->fix, "Use copy.copy in place of copy.deepcopy%s: slice first, and copy only the slice.",
            say_at(words));
    else
        SAY(words->fix, "Slice first, and copy or convert only the slice%s.", say_at(words));
}

void on_view_storage(struct words *words)
{
    SAY(words->evidence, "a batch's %s of tensors are views, and all %s behind them go through shared memory",
        say_bytes(words->load->batch.bytes), say_bytes(words->load->batch.storage_bytes));
    SAY(words->fix, "Call .clone() on each slice that the dataset returns.");
}

void on_new_iterator(struct words *words)
{
    SAY(words->evidence, "%s iterators were made for %s batches", say_count((double)words->loader->epochs),
        say_count((double)words->loader->batches));
    SAY(words->fix,
        "Keep one iterator%s: call iter(loader) before the loop, and only next() in it. This changes which batches "
        "come.",
        say_at(words));
}

void on_work_in_loop(struct words *words)
{
    SAY(words->evidence, "the training thread spends %s of %s preparing data on the CPU, while the workers idle",
        say_time(words->trap->seconds), say_time(words->loader->loop_s));
    SAY(words->fix, "If the work%s needs only the batch, move it into the dataset or collate_fn.", say_at(words));
}
