/* Motion JPEG and MPO files are whole JPEGs, one after another. But cameras and phones also append
 * previews, depth maps and gain maps to a single photo, and those are not pages. */
#include "nodes/codecs/jpeg_series.h"

#include <string.h>

enum {
    MARKER_FIRST_FRAME = 0xc0, /* the first of sixteen, of which three are something else */
    MARKER_HUFFMAN = 0xc4,
    MARKER_RESERVED = 0xc8,
    MARKER_ARITHMETIC = 0xcc,
    MARKER_RESTART = 0xd0, /* the first of eight */
    MARKER_START = 0xd8,
    MARKER_END = 0xd9,
    MARKER_SCAN = 0xda,
    MARKER_APP1 = 0xe1,
    MARKER_APP2 = 0xe2,
};

typedef struct Outline {
    uint64_t end;
    int64_t pixels;
    int channels;
    int markers_from_scan; /* the first scan's own, and those after it */
    bool ends_after_one_scan;
    bool lists_extras, mentions_gain_map;
} Outline;

/* In coded data, 0xff is followed by 0 or by a restart marker. */
static bool is_marker(int byte)
{
    return byte >= MARKER_FIRST_FRAME && byte != 0xff && (byte & ~7) != MARKER_RESTART;
}

/* One thread takes every byte of every JPEG through this, so it works by blocks. The first is
 * short, as headers have many markers. */
static int next_marker(FILE *file)
{
    uint8_t block[32768];
    for (size_t count, wanted = 4096; (count = fread(block, 1, wanted, file)) > 1;
         wanted = sizeof(block)) {
        const uint8_t *const last = block + count - 1;
        for (const uint8_t *at = block; (at = memchr(at, 0xff, (size_t)(last - at))); at++)
            if (is_marker(at[1]))
                return fseeko(file, at + 1 - last, SEEK_CUR) ? EOF : at[1];
        ungetc(*last, file);
    }
    return EOF;
}

static bool contains(const uint8_t *bytes, size_t count, const char *text)
{
    return memmem(bytes, count, text, strlen(text));
}

static void note_segment(Outline *outline, int marker, const uint8_t *start, size_t count)
{
    if ((marker & ~15) == MARKER_FIRST_FRAME && marker != MARKER_HUFFMAN &&
        marker != MARKER_RESERVED && marker != MARKER_ARITHMETIC && count >= 6) {
        outline->pixels = (int64_t)(start[1] << 8 | start[2]) * (start[3] << 8 | start[4]);
        outline->channels = start[5];
    }
    outline->markers_from_scan += outline->markers_from_scan || marker == MARKER_SCAN;
    if (marker == MARKER_APP2)
        outline->lists_extras |= count >= 4 && !memcmp(start, "MPF", 4);
    if (marker == MARKER_APP1) {
        outline->lists_extras |= contains(start, count, "Container:Directory");
        outline->mentions_gain_map |=
            contains(start, count, "hdr-gain-map") || contains(start, count, "HDRGainMap");
    }
}

static Outline outline_at(FILE *file, uint64_t offset)
{
    Outline outline = { 0 };
    int marker = fseeko(file, (off_t)offset + 2, SEEK_SET) ? EOF : next_marker(file);
    for (; marker != EOF && marker != MARKER_END && marker != MARKER_START;
         marker = next_marker(file)) {
        uint8_t start[4096];
        const int high = getc_unlocked(file), low = getc_unlocked(file);
        const size_t length = (size_t)sg_max(256 * high + low - 2, 0);
        const size_t count = fread(start, 1, length < sizeof(start) ? length : sizeof(start), file);
        note_segment(&outline, marker, start, count);
        if (count < length && fseeko(file, (off_t)(length - count), SEEK_CUR))
            break;
    }
    outline.end = (uint64_t)ftello(file) - (marker == MARKER_START ? 2 : 0);
    outline.ends_after_one_scan = marker == MARKER_END && outline.markers_from_scan == 1;
    return outline;
}

/* Returns 0 if no JPEG starts at `from` or later. */
static uint64_t find_start(FILE *file, uint64_t from)
{
    int marker = fseeko(file, (off_t)from, SEEK_SET) ? EOF : next_marker(file);
    while (marker != EOF && (marker != MARKER_START || getc_unlocked(file) != 0xff))
        marker = next_marker(file);
    return marker == EOF ? 0 : (uint64_t)ftello(file) - 3;
}

/* A preview is smaller than its photo, and a depth map is gray. */
static bool is_extra(const Outline *other, const Outline *photo)
{
    return other->pixels < photo->pixels || other->channels != photo->channels ||
           other->mentions_gain_map;
}

uint64_t sg_jpeg_find_next_page(SgReader *reader)
{
    const Outline page = outline_at(reader->file, reader->page);
    const Outline first = reader->page ? outline_at(reader->file, 0) : page;
    const bool lists_extras = page.lists_extras || first.lists_extras;
    const uint64_t bytes = page.ends_after_one_scan ? page.end - reader->page : 0;
    sg_reader_ends_at(reader, page.end);
    if (reader->facts->passed_over || (reader->facts->next_page && !lists_extras))
        return bytes;
    /* Some phones list no extras, but put them in a trailer with bytes of another kind. */
    const bool may_have_extras = lists_extras || !reader->page;
    uint64_t start = find_start(reader->file, page.end);
    while (start && may_have_extras) {
        const Outline other = outline_at(reader->file, start);
        if (!is_extra(&other, &page))
            break;
        start = find_start(reader->file, other.end);
    }
    reader->facts->next_page = start;
    return bytes;
}
