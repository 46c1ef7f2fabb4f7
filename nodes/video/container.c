/* Checking that a video file is whole. MP4, Matroska and AVI are trees of chunks that state their
 * sizes, so it is enough to step from each chunk's header to the next. */
#include <string.h>

#include "nodes/video/reader.h"

enum {
    HEADER_BYTES = 16,
    TS_PACKET = 188,
    TS_SYNC = 0x47,
};

typedef struct Chunk {
    guint64 header, body; /* their sizes */
    bool holds_movie;     /* or a part of it, and so cannot be mere junk at the file's end */
    bool holds_chunks;    /* the walk goes into its body, and not over it */
    bool open_ended;      /* the movie goes on to the file's end */
} Chunk;

/* Returns false if `bytes` are no chunk's header. */
typedef bool ReadChunk(const guint8 bytes[HEADER_BYTES], guint64 left, Chunk *chunk);

/* What is past the file's end reads as zeros. */
static void read_at(SgBytes *file, guint64 offset, guint8 *bytes, gsize count)
{
    const gssize got = offset < file->at_hand ? file->read(file, offset, bytes, count) : 0;
    memset(bytes + MAX(got, 0), 0, count - (gsize)MAX(got, 0));
}

static guint64 size_of(const SgBytes *file)
{
    return (guint64)MAX(file->size, 0);
}

static bool is_at_hand(const SgBytes *file, guint64 offset, gsize count)
{
    return offset < size_of(file) && MIN(offset + count, size_of(file)) <= file->at_hand;
}

static bool is_fourcc(const guint8 *bytes)
{
    return g_ascii_isprint(bytes[0]) && g_ascii_isprint(bytes[1]) && g_ascii_isprint(bytes[2]) &&
           g_ascii_isprint(bytes[3]);
}

static bool read_mp4_box(const guint8 bytes[HEADER_BYTES], guint64 left, Chunk *chunk)
{
    /* Two sizes are special: 1 says that a longer one follows, and 0 is the rest of the file. */
    guint64 size = GST_READ_UINT32_BE(bytes);
    if (size <= 1)
        size = size ? GST_READ_UINT64_BE(bytes + 8) : left;
    const bool is_fragment = !memcmp(bytes + 4, "moof", 4);
    *chunk = (Chunk){ .header = 8,
                      .body = size - 8,
                      .holds_movie = is_fragment || !memcmp(bytes + 4, "moov", 4) ||
                                     !memcmp(bytes + 4, "mdat", 4),
                      .open_ended = is_fragment };
    return is_fourcc(bytes + 4) && size >= 8;
}

static bool read_riff_chunk(const guint8 bytes[HEADER_BYTES], guint64 left, Chunk *chunk)
{
    const guint64 size = GST_READ_UINT32_LE(bytes + 4);
    const bool is_list = !memcmp(bytes, "RIFF", 4) || !memcmp(bytes, "LIST", 4);
    /* A list that was written to a pipe has the largest size, or none. */
    const bool unknown = size < 4 || size == G_MAXUINT32;
    if (is_list)
        *chunk = (Chunk){ .header = 12,
                          .body = unknown ? 0 : size - 4,
                          .holds_movie = true,
                          .holds_chunks = true,
                          .open_ended = unknown };
    else
        *chunk = (Chunk){ .header = 8, .body = size + (size % 2 && 8 + size < left) };
    return is_fourcc(bytes);
}

/* An element's ID and size each tell their own length, by the zeros that lead their first byte. */
static bool read_ebml_element(const guint8 bytes[HEADER_BYTES], guint64 left, Chunk *chunk)
{
    (void)left;
    if (bytes[0] < 0x10)
        return false;
    const guint id_bytes = 9 - g_bit_storage(bytes[0]);
    if (!bytes[id_bytes])
        return false;
    const guint size_bytes = 9 - g_bit_storage(bytes[id_bytes]);
    guint64 word;
    memcpy(&word, bytes + id_bytes, sizeof(word));
    const guint64 unknown = (G_GUINT64_CONSTANT(1) << 7 * size_bytes) - 1,
                  size = GUINT64_FROM_BE(word) >> (64 - 8 * size_bytes) & unknown;
    const bool is_segment = !memcmp(bytes, "\x18\x53\x80\x67", 4),
               is_cluster = !memcmp(bytes, "\x1f\x43\xb6\x75", 4);
    *chunk = (Chunk){ .header = id_bytes + size_bytes,
                      .body = size == unknown ? 0 : size,
                      .holds_movie = is_segment || is_cluster,
                      .holds_chunks = is_segment || is_cluster,
                      .open_ended = size == unknown };
    return true;
}

static char *damaged_at(guint64 offset)
{
    return g_strdup_printf("it is damaged at byte %" G_GUINT64_FORMAT, offset);
}

static char *cut_short(void)
{
    return g_strdup("it is cut short");
}

/* Whatever follows the movie is no flaw, because phones and cameras append data of their own. */
static char *walk(SgBytes *file, ReadChunk *read_chunk)
{
    guint64 offset = 0, movie_end = 0;
    while (is_at_hand(file, offset, HEADER_BYTES)) {
        guint8 bytes[HEADER_BYTES];
        Chunk chunk;
        const guint64 left = size_of(file) - offset;
        read_at(file, offset, bytes, sizeof(bytes));
        if (!read_chunk(bytes, left, &chunk)) {
            if (offset >= movie_end)
                return NULL;
            return left < HEADER_BYTES ? cut_short() : damaged_at(offset);
        }
        if (chunk.header > left || chunk.body > left - chunk.header)
            return offset < movie_end || chunk.holds_movie ? cut_short() : NULL;
        if (chunk.holds_movie)
            movie_end = MAX(movie_end,
                            chunk.open_ended ? size_of(file) : offset + chunk.header + chunk.body);
        offset += chunk.header + (chunk.holds_chunks ? 0 : chunk.body);
    }
    return NULL;
}

static char *check_transport_stream(SgBytes *file)
{
    guint8 packets[64 * TS_PACKET];
    for (guint64 offset = 0; is_at_hand(file, offset, sizeof(packets)); offset += sizeof(packets)) {
        read_at(file, offset, packets, sizeof(packets));
        for (gsize i = 0; i < MIN(sizeof(packets), size_of(file) - offset); i += TS_PACKET)
            if (packets[i] != TS_SYNC)
                return damaged_at(offset + i);
    }
    return NULL;
}

/* Its frames are all of one size, so the header and their count tell where the last one starts. */
static char *check_y4m(SgBytes *file, const guint8 *start, gsize size, gsize frames)
{
    const guint8 *newline = memchr(start, '\n', size);
    if (!newline || !frames || !is_at_hand(file, 0, size_of(file)))
        return NULL;
    guint8 marker[5];
    const guint64 header = (guint64)(newline + 1 - start);
    read_at(file, size_of(file) - (size_of(file) - header) / frames, marker, sizeof(marker));
    return (size_of(file) - header) % frames || memcmp(marker, "FRAME", sizeof(marker)) != 0
               ? cut_short()
               : NULL;
}

/* An empty block and a semicolon end it, but for a little padding. */
static char *check_gif(SgBytes *file)
{
    guint8 end[32];
    const guint64 offset = MAX(size_of(file), sizeof(end)) - sizeof(end);
    read_at(file, offset, end, sizeof(end));
    return is_at_hand(file, offset, sizeof(end)) && !memmem(end, sizeof(end), "\0;", 2)
               ? cut_short()
               : NULL;
}

static bool is_mp4(const guint8 *start)
{
    return !memcmp(start + 4, "ftyp", 4) || !memcmp(start + 4, "moov", 4);
}

static bool is_matroska(const guint8 *start)
{
    return !memcmp(start, "\x1a\x45\xdf\xa3", 4);
}

char *sg_container_find_flaw(SgBytes *file, gsize frames)
{
    guint8 start[2 * TS_PACKET + 1];
    read_at(file, 0, start, sizeof(start));
    if (is_mp4(start))
        return walk(file, read_mp4_box);
    if (is_matroska(start))
        return walk(file, read_ebml_element);
    if (!memcmp(start, "RIFF", 4))
        return walk(file, read_riff_chunk);
    if (!memcmp(start, "YUV4MPEG2", 9))
        return check_y4m(file, start, sizeof(start), frames);
    if (!memcmp(start, "GIF8", 4))
        return check_gif(file);
    if (start[0] == TS_SYNC && start[TS_PACKET] == TS_SYNC && start[sizeof(start) - 1] == TS_SYNC)
        return check_transport_stream(file);
    return NULL;
}

/* qtdemux takes the start of any fragment for a keyframe. */
static bool has_fragments(SgBytes *file)
{
    Chunk box = { 0 };
    for (guint64 offset = 0; offset < size_of(file) && !box.open_ended;
         offset += box.header + box.body) {
        guint8 bytes[HEADER_BYTES];
        read_at(file, offset, bytes, sizeof(bytes));
        if (!read_mp4_box(bytes, size_of(file) - offset, &box) || box.body > size_of(file))
            break;
    }
    return box.open_ended;
}

bool sg_container_seeks_well(SgBytes *file)
{
    guint8 start[8];
    read_at(file, 0, start, sizeof(start));
    return is_matroska(start) || (is_mp4(start) && !has_fragments(file));
}

const char *sg_container_find_foreign(SgBytes *file)
{
    guint8 start[5];
    read_at(file, 0, start, sizeof(start));
    return !memcmp(start, "DHAV", 4) || !memcmp(start, "DAHUA", 5) ? "Dahua's DAV"
           : !memcmp(start, "IMKH", 4)                             ? "Hikvision's program stream"
                                                                   : NULL;
}
