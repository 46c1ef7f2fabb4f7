#include "nodes/video/cutter.h"

#include <stdlib.h>

/* How long a segment waits for a key frame that nothing after it looks back past. */
static const gint64 LONGEST_OVERDUE = 60 * GST_SECOND;
static const gint64 LEAST_STEP = GST_MSECOND / 10;

guint sg_group_length(SgPacket *const *packets, guint count)
{
    guint length = 1;
    while (length < count && !packets[length]->is_anchor)
        length++;
    return length;
}

static int compare_times(const void *left, const void *right)
{
    const gint64 a = *(const gint64 *)left, b = *(const gint64 *)right;
    return (a > b) - (a < b);
}

/* Pictures are decoded at the times at which those of their group are shown, in order. That needs
 * no knowledge of how deeply a stream reorders. `after` is the next packet, or NULL. */
static SgStatus write_group(SgCutter *cutter, SgPacket *const *group, guint length,
                            const SgPacket *after, SgError *error)
{
    g_autofree gint64 *times = g_new(gint64, length);
    for (guint i = 0; i < length; i++)
        times[i] = group[i]->time;
    qsort(times, length, sizeof(*times), compare_times);
    if (cutter->latest_dts < 0)
        cutter->origin = times[0];
    for (guint i = 0; i < length; i++) {
        const SgPacket *packet = group[i];
        GstBuffer *buffer = gst_buffer_copy(packet->buffer);
        cutter->latest_dts = MAX(times[i] - cutter->origin,
                                 cutter->latest_dts < 0 ? 0 : cutter->latest_dts + LEAST_STEP);
        GST_BUFFER_DTS(buffer) = (GstClockTime)cutter->latest_dts;
        GST_BUFFER_PTS(buffer) = (GstClockTime)MAX(packet->time - cutter->origin, 0);
        /* One step alone could be a gap, or span the next group. */
        GST_BUFFER_DURATION(buffer) =
            (GstClockTime)(after && after->buffer
                               ? CLAMP(after->time - times[i], LEAST_STEP, packet->duration)
                               : packet->duration);
        GST_BUFFER_FLAGS(buffer) = packet->start.is_key ? 0 : GST_BUFFER_FLAG_DELTA_UNIT;
        SG_TRY(sg_video_writer_copy(cutter->writer, cutter->caps, buffer, error));
    }
    return SG_OK;
}

SgStatus sg_cutter_end_file(SgCutter *cutter, bool keep, SgError *error)
{
    gst_clear_caps(&cutter->caps);
    cutter->is_overdue = false;
    return sg_video_writer_close(&cutter->writer, keep, error);
}

static SgSinkFrame frame_of(const SgCutter *cutter, const SgPacket *packet)
{
    const double time = (double)packet->time / GST_SECOND + cutter->to_frame_time;
    return (SgSinkFrame){
        .name = cutter->name, .has_time = true, .time = MAX(time, 0), .utc = packet->utc
    };
}

static SgStatus begin_file(SgCutter *cutter, const SgPacket *key, SgError *error)
{
    const SgSinkFrame frame = frame_of(cutter, key);
    const bool goes_on = cutter->writer;
    SgVideoWriterParams params = { cutter->path, "", .copies = true };
    SG_TRY(sg_cutter_end_file(cutter, true, error));
    SG_TRY(cutter->files.begin(cutter->files.opaque, &frame, goes_on, cutter->path, &params.output,
                               error));
    cutter->caps = gst_caps_ref(key->caps);
    cutter->latest_dts = -1;
    return sg_video_writer_open(&cutter->writer, cutter->node, params, error);
}

/* Other changes are in the parameter sets, which each key frame repeats. */
static bool fits_file(const SgCutter *cutter, const SgPacket *key)
{
    static const char *const names[] = { "width", "height", "profile", "chroma-format",
                                         "bit-depth-luma" };
    const GstStructure *old = gst_caps_get_structure(cutter->caps, 0),
                       *new = gst_caps_get_structure(key->caps, 0);
    for (int i = 0; i < SG_COUNT(names); i++) {
        const GValue *was = gst_structure_get_value(old, names[i]),
                     *is = gst_structure_get_value(new, names[i]);
        if (was && is && gst_value_compare(was, is) != GST_VALUE_EQUAL)
            return false;
    }
    return gst_structure_has_name(old, gst_structure_get_name(new));
}

/* Whether every picture from this key frame on can be decoded in a file that starts with it. */
static bool stands_alone(const SgPacket *key, guint group_length)
{
    return key->start.is_closed ||
           (group_length == 1 && key->has_own_time && !key->start.refresh_frames);
}

/* H.264 with B-frames also names earlier pictures just to let go of them, and decoders complain. */
static bool starts_cleanly(const SgCutter *cutter, const SgPacket *key, guint group_length)
{
    return stands_alone(key, group_length) && (key->start.is_closed || !cutter->has_reordered ||
                                               !sg_unit_format_of(key->caps).is_h264);
}

/* The old file gets the key frame too, and all that the new one cannot show. */
static SgStatus overlap(SgCutter *cutter, SgPacket *const *packets, guint count, bool is_final,
                        SgError *error)
{
    const guint wanted = MAX((guint)packets[0]->start.refresh_frames, 1);
    if (count <= wanted && !is_final)
        return SG_AGAIN;
    for (guint i = 0, length; i < MIN(wanted, count) && packets[i]->buffer; i += length) {
        length = sg_group_length(packets + i, count - i);
        SG_TRY(write_group(cutter, packets + i, length, NULL, error));
    }
    if (!cutter->is_said_overlapping)
        sg_node_report(cutter->node, SG_NOTICE_WARNING, 1,
                       "the stream has no key frame that stands alone, so segments end a minute "
                       "late and share a picture; set its encoder to closed groups of pictures");
    cutter->is_said_overlapping = true;
    return SG_OK;
}

SgStatus sg_cutter_write(SgCutter *cutter, SgPacket *const *packets, guint count, bool is_first,
                         bool is_final, SgError *error)
{
    const SgPacket *anchor = packets[0];
    const guint length = sg_group_length(packets, count);
    bool cuts = anchor->start.is_key && (!cutter->writer || !fits_file(cutter, anchor));
    const SgSinkFrame frame = frame_of(cutter, anchor);
    if (anchor->start.is_key && !cuts && cutter->files.is_due(cutter->files.opaque, &frame)) {
        cutter->due_at = cutter->is_overdue ? cutter->due_at : anchor->time;
        cutter->is_overdue = true;
        cuts = is_first || starts_cleanly(cutter, anchor, length) ||
               anchor->time - cutter->due_at >= LONGEST_OVERDUE;
        if (cuts && !is_first && !stands_alone(anchor, length))
            SG_TRY(overlap(cutter, packets, count, is_final, error));
    }
    if (cuts)
        SG_TRY(begin_file(cutter, anchor, error));
    /* The rest of its group refers to what came before. */
    const bool is_alone = (cuts || is_first) && !anchor->start.is_closed;
    return write_group(cutter, packets, is_alone ? 1 : length,
                       length < count ? packets[length] : NULL, error);
}
