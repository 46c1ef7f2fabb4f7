#include "nodes/codecs/codecs.h"

#include <locale.h>
#include <strings.h>
#include <unistd.h>

#include "nodes/codecs/records.h"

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

SgStatus sg_record_write(const SgRecordFormat *format, const SgRecordLayout *layout, FILE *file,
                         const SgSinkFrame *frame, SgError *error)
{
    if (frame->held_back)
        return SG_OK;
    /* The program's locale may have a decimal comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return sg_no_memory(error);
    const locale_t before = uselocale(plain);
    const SgStatus status = format->write(layout, file, frame, error);
    uselocale(before);
    freelocale(plain);
    return status;
}
