#include "nodes/codecs/codecs.h"

#include <strings.h>
#include <unistd.h>

#include "nodes/codecs/records.h"

const SgCodec sg_codec_jsonl = { .title = "JSON Lines",
                                 .extensions = { ".jsonl" },
                                 .formats = SG_ANY_FORMAT & ~SG_ANY_IMAGE & ~FORMAT(TENSOR),
                                 .records = &sg_jsonl_format };
const SgCodec sg_codec_csv = { .title = "CSV",
                               .extensions = { ".csv" },
                               .formats = SG_ANY_FORMAT & ~SG_ANY_IMAGE & ~FORMAT(TENSOR),
                               .records = &sg_csv_format };

bool sg_has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    while (dot && *extensions && strcasecmp(dot, *extensions) != 0)
        extensions++;
    return dot && *extensions;
}

const SgCodec *sg_codec_named(const char *path)
{
    const SgCodec *const *codec = sg_codecs;
    while (*codec && !sg_has_extension(path, (*codec)->extensions))
        codec++;
    return *codec;
}

const SgCodec *sg_codec_at(int descriptor, uint64_t offset)
{
    char start[SG_SIGNATURE_BYTES] = "";
    if (pread(descriptor, start, sizeof(start) - 1, (off_t)offset) < 4)
        return NULL;
    const SgCodec *const *codec = sg_codecs;
    while (*codec && !((*codec)->is_start && (*codec)->is_start(start)))
        codec++;
    return *codec;
}

SgStatus sg_codec_left_out(const SgCodec *codec, SgError *error)
{
    return sg_error_set(error, SG_ERROR_FILE, "this streamgraph was built without %s",
                        codec->title);
}
