/* WebP. Each frame of an animation is drawn over the one before, so only the first is a page. */
#include "nodes/codecs/codecs.h"

#if SG_HAVE_WEBP
#include <stdlib.h>

#include <webp/decode.h>
#include <webp/demux.h>

#include "nodes/codecs/metadata.h"

static SgStatus damaged(const SgReader *reader)
{
    return sg_reader_fail(reader, "bad WebP data: it is damaged or cut short");
}

/* The first frame may cover only a part of the canvas. The rest is transparent. */
static SgStatus decode(SgReader *reader, const WebPIterator *frame)
{
    const SgPlane to = reader->pixels;
    const int channels = (int)reader->row_bytes / to.width;
    if (frame->width < to.width || frame->height < to.height)
        for (int y = 0; y < to.height; y++)
            memset(sg_plane_row(to, y), 0, reader->row_bytes);
    uint8_t *corner = sg_plane_row(to, frame->y_offset) + frame->x_offset * channels;
    const size_t room = (size_t)((frame->height - 1) * to.stride + frame->width * channels);
    return (channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
               frame->fragment.bytes, frame->fragment.size, corner, room, (int)to.stride)
               ? SG_OK
               : damaged(reader);
}

static SgStatus read_picture(SgReader *reader, const WebPDemuxer *parts)
{
    WebPIterator frame;
    if (!WebPDemuxGetFrame(parts, 1, &frame))
        return damaged(reader);
    SgStored stored = { .width = WebPDemuxGetI(parts, WEBP_FF_CANVAS_WIDTH),
                        .height = WebPDemuxGetI(parts, WEBP_FF_CANVAS_HEIGHT) };
    sg_stored_set_colour(
        &stored, frame.has_alpha || frame.width < stored.width || frame.height < stored.height,
        reader->background);
    WebPChunkIterator exif;
    if (WebPDemuxGetChunk(parts, "EXIF", 1, &exif))
        SG_TRY(sg_exif_read(&stored, exif.chunk.bytes, exif.chunk.size, reader->error));
    sg_reader_pass_over(reader, frame.num_frames - 1, "after the first frame of an animation");
    SG_TRY(sg_reader_header(reader, stored));
    return decode(reader, &frame);
}

static SgStatus read_webp(SgReader *reader)
{
    uint32_t riff[2]; /* a tag, and the length of what follows these two */
    if (fseeko(reader->file, (off_t)reader->page, SEEK_SET) ||
        fread(riff, sizeof(riff), 1, reader->file) != 1)
        return damaged(reader);
    const size_t bytes = sizeof(riff) + riff[1];
    if (reader->page + bytes > reader->file_bytes)
        return damaged(reader);
    uint8_t *data = malloc(bytes);
    if (!data)
        return sg_no_memory(reader->error);
    memcpy(data, riff, sizeof(riff));
    WebPDemuxer *parts = fread(data + sizeof(riff), 1, riff[1], reader->file) == riff[1]
                             ? WebPDemux(&(WebPData){ data, bytes })
                             : NULL;
    const SgStatus status = parts ? read_picture(reader, parts) : damaged(reader);
    WebPDemuxDelete(parts);
    free(data);
    return status == SG_END ? sg_reader_ends_at(reader, reader->page + bytes) : status;
}
#endif

static bool is_start(const char start[SG_SIGNATURE_BYTES])
{
    return SG_HAS(start, 0, "RIFF") && SG_HAS(start, 8, "WEBP");
}

const SgCodec sg_codec_webp = {
    .title = "WebP",
    .extensions = { ".webp" },
    .is_start = is_start,
#if SG_HAVE_WEBP
    .read = read_webp,
#endif
};
