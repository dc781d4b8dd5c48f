/* How to make a fetch's largest part cheaper, by the library that it is in. */
#include "advise/words.h"
#include "diagnosis/thresholds.h"

#include <string.h>

#define TOKENIZE "Tokenize once, ahead of training (.map(batched=True)), or a batch at a time with a fast tokenizer"
#define RESAMPLE "Resample the files once, ahead of training"
#define UNPACK "Store the data uncompressed, or with a fast codec such as LZ4"
#define PARSE "Parse the text once, ahead of training, and store arrays"
#define DECODE \
    "Store the images at the size that you use, or decoded; or decode on the GPU (torchvision.io.decode_jpeg)"
#define FEATURES "Compute the features once, ahead of training, or for whole batches on the GPU"

/* The first that matches counts. */
static const struct {
    const char *name, *advice;
} remedies[] = {
    {"okeniz", TOKENIZE},
    {"esample", RESAMPLE},
    {"/gzip.py", UNPACK},
    {"/bz2.py", UNPACK},
    {"/lzma.py", UNPACK},
    {"/zipfile", UNPACK},
    {"decompress(", UNPACK},
    {"/json/", PARSE},
    {"/yaml/", PARSE},
    {"/xml/", PARSE},
    {"read_csv", PARSE},
    {"loadtxt", PARSE},
    {"genfromtxt", PARSE},
    {"/PIL/ImageFile.py", DECODE},
    {"imread(", DECODE},
    {"imdecode(", DECODE},
    {"/librosa/", FEATURES},
    {"/torchaudio/", FEATURES},
    {"/scipy/signal/", FEATURES},
};

bool hottest_mentions(const struct hot_lines *hot, const char *name)
{
    const char *texts[] = {hot->lines[0].call, hot->lines[0].inside, hot->lines[0].text};
    for (size_t i = 0; hot->count && i < G_N_ELEMENTS(texts); i++)
        if (texts[i] && strstr(texts[i], name))
            return true;
    return false;
}

static const char *say_step_remedy(const struct loader_diagnosis *loader)
{
    const struct step_cost *step = (const void *)loader->steps->data;
    if (!loader->steps->len || step->share < TELLING)
        return NULL;
    if (g_str_has_prefix(step->name, "map "))
        return intern_printf("Run the %s step once, ahead of training, or with batched=True.", step->name);
    if (!g_ascii_isupper(step->name[0])) /* the steps that are no transform */
        return NULL;
    return intern_printf(
        "Make %s cheaper: apply it after any crop or resize, once ahead of training, or to whole batches on the GPU.",
        step->name);
}

const char *say_remedy(const struct words *words)
{
    const struct hot_lines *hot = &words->finding->hot;
    const struct hot_line *line = hot->lines;
    const char *of_step = say_step_remedy(words->loader);
    if (!hot->count || line->place.share < TELLING)
        return of_step ? of_step : "Prepare the samples once, ahead of training.";
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++)
        if (hottest_mentions(hot, remedies[i].name))
            return intern_printf("%s.", remedies[i].advice);
    if (of_step)
        return of_step;
    const char *subject = !line->place.own ? say_place(&line->place)
                          : line->call     ? intern_printf("%s at %s", line->call, say_line(&line->place))
                                           : intern_printf("the line %s", say_line(&line->place));
    return intern_printf("Make %s cheaper, or do its work once, ahead of training.", subject);
}
