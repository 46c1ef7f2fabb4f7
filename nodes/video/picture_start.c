#include "nodes/video/picture_start.h"

#include <gst/base/base.h>

enum {
    H264_B_SLICE = 1,
    H265_B_SLICE = 0,
    H264_IDR = 5,
    H264_SEI = 6,
    H265_FIRST_KEY = 16,
    H265_CRA = 21,
    H265_FIRST_NON_SLICE = 32,
    H265_SEI = 39,
    RECOVERY_POINT = 6, /* a kind of SEI message */
    MOST_COUNT_BITS = 16,
};

SgUnitFormat sg_unit_format_of(const GstCaps *caps)
{
    const GstStructure *fields = gst_caps_get_structure(caps, 0);
    const char *layout = gst_structure_get_string(fields, "stream-format");
    const GValue *header = gst_structure_get_value(fields, "codec_data");
    SgUnitFormat format = { gst_structure_has_name(fields, "video/x-h264"),
                            gst_structure_has_name(fields, "video/x-h265"), 0 };
    guint8 byte = 3;
    if (header && GST_VALUE_HOLDS_BUFFER(header))
        gst_buffer_extract(gst_value_get_buffer(header), format.is_h264 ? 4 : 21, &byte, 1);
    if (layout && !g_str_equal(layout, "byte-stream"))
        format.length_bytes = 1U + byte % 4;
    return format;
}

/* Gives the next unit, to which bytes of later ones may be attached. */
static bool next_unit(GstByteReader *units, guint length_bytes, GstByteReader *unit)
{
    guint size = 0;
    guint8 byte;
    for (guint i = 0; i < length_bytes && gst_byte_reader_get_uint8(units, &byte); i++)
        size = size << 8 | byte;
    if (length_bytes)
        return size && gst_byte_reader_get_sub_reader(units, unit, size);
    const guint left = gst_byte_reader_get_remaining(units);
    const guint code =
        left < 4 ? G_MAXUINT : gst_byte_reader_masked_scan_uint32(units, ~0xffU, 0x100, 0, left);
    return code != G_MAXUINT && gst_byte_reader_skip(units, code + 3) &&
           gst_byte_reader_peek_sub_reader(units, unit, left - code - 3);
}

static guint read_exp_golomb(GstBitReader *bits)
{
    guint zeros = 0;
    guint32 value = 0;
    while (gst_bit_reader_get_bits_uint32(bits, &value, 1) && !value && zeros < MOST_COUNT_BITS)
        zeros++;
    return gst_bit_reader_get_bits_uint32(bits, &value, zeros) ? (1U << zeros) - 1 + value : 0;
}

/* A camera that refreshes a stripe at a time says where a sweep starts, and how long it takes. */
static void read_messages(GstByteReader *unit, bool is_h265, SgPictureStart *start)
{
    guint8 kind, size;
    const guint8 *body;
    while (gst_byte_reader_get_uint8(unit, &kind) && kind <= RECOVERY_POINT &&
           gst_byte_reader_get_uint8(unit, &size) && gst_byte_reader_get_data(unit, size, &body)) {
        if (kind != RECOVERY_POINT)
            continue;
        const guint count = read_exp_golomb(&(GstBitReader){ .data = body, .size = size });
        start->is_key = true;
        start->refresh_frames = (int)(!is_h265 ? count : count % 2 ? count / 2 + 1 : 0);
    }
}

/* From after the bit that says that the slice is the first. H.265 allows extra bits before the
 * kind, which no encoder of ordinary video has. */
static bool is_b_slice(GstBitReader *bits, bool is_h265)
{
    const guint first = read_exp_golomb(bits);
    return is_h265 ? read_exp_golomb(bits) == H265_B_SLICE : first % 5 == H264_B_SLICE;
}

static void read_units(GstByteReader *units, SgUnitFormat format, SgPictureStart *start)
{
    GstByteReader unit;
    guint8 header, first;
    while (next_unit(units, format.length_bytes, &unit) &&
           gst_byte_reader_get_uint8(&unit, &header) &&
           gst_byte_reader_skip(&unit, format.is_h265)) {
        const int type = format.is_h265 ? header >> 1 & 63 : header & 31;
        if (type == (format.is_h265 ? H265_SEI : H264_SEI))
            read_messages(&unit, format.is_h265, start);
        if (type >= (format.is_h265 ? H265_FIRST_NON_SLICE : H264_SEI))
            continue;
        const bool is_key = type >= (format.is_h265 ? H265_FIRST_KEY : H264_IDR);
        start->is_whole = gst_byte_reader_peek_uint8(&unit, &first) && first >> 7;
        GstBitReader bits = { unit.data + unit.byte, unit.size - unit.byte, .bit = 1 };
        start->is_bidirectional = start->is_whole && !is_key && is_b_slice(&bits, format.is_h265);
        start->is_key |= is_key;
        start->is_closed = is_key && type != H265_CRA;
        start->refresh_frames = is_key ? 0 : start->refresh_frames;
        return;
    }
}

SgPictureStart sg_picture_start_of(GstBuffer *buffer, SgUnitFormat format)
{
    const bool has_units = format.is_h264 || format.is_h265;
    SgPictureStart start = { .is_whole = !has_units, .is_key = !has_units };
    GstMapInfo map;
    if (has_units && gst_buffer_map(buffer, &map, GST_MAP_READ)) {
        read_units(&(GstByteReader){ .data = map.data, .size = (guint)map.size }, format, &start);
        gst_buffer_unmap(buffer, &map);
    }
    return start;
}
