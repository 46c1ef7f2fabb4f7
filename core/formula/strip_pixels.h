/* Moving samples between a row of an image and a strip. Only strips.c includes this. */
#ifndef SG_CORE_STRIP_PIXELS_H
#define SG_CORE_STRIP_PIXELS_H

#include <stdlib.h>

#include "core/formula/lanes.h"

#if defined(SG_VECTOR_BUILD) && defined(__x86_64__)
#define HAVE_AVX2 1
#else
#define HAVE_AVX2 0
#endif

enum {
    READ_AHEAD = 2048, /* bytes */
    CACHE_LINE = 64,
    PICKED_FROM = 16, /* the bytes that are loaded to pick four samples out of */
};

/* One term at one pixel. A truth has all its bits set, or none. */
typedef union Cell {
    float real;
    int32_t whole;
    uint32_t bits;
} Cell;

/* The pixels of a row that a strip stands for. */
typedef struct Span {
    int x, y, count;
} Span;

/* How a vector of samples is loaded. */
typedef enum Load {
    LOAD_ONE_BY_ONE,
    LOAD_BYTES,  /* that lie side by side */
    LOAD_FLOATS, /* likewise */
    LOAD_PICKED, /* from among the bytes of other channels */
} Load;

/* Where a sample's term finds its channel in the row at hand. */
typedef struct Line {
    Stored picks; /* for LOAD_PICKED: each lane's bytes, among those loaded for its four pixels */
    const uint8_t *samples;
    int step, shift;   /* in bytes from one to the next; and 2^shift pixels share one */
    int step_of_four;  /* in bytes from one pixel to the fourth after it */
    int fetched_bytes; /* ahead, for each strip */
    int dx, width;
    int vectors_end; /* a vector that ends at this pixel or before reads only within the row */
    SgSampleType type;
    Load load;
    bool converts; /* whole numbers to floats */
} Line;

_Static_assert(sizeof(Line) <= SG_LINE_CELLS * sizeof(Cell), "a line fits its cells");

/* The processor's own prefetcher stops at the end of each page. */
SPECIALISED void fetch_ahead(const uint8_t *strip, int bytes)
{
    for (int at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)strip + (uintptr_t)(READ_AHEAD + at)));
}

static inline int reflect(int at, int size)
{
    if (at >= 0 && at < size)
        return at;
    const int period = size > 1 ? 2 * (size - 1) : 1, folded = abs(at) % period;
    return folded < size ? folded : period - folded;
}

static inline Load choose_load(const Line *line)
{
#ifdef SG_VECTOR_BUILD
    if (line->type == SG_SAMPLE_TYPE_F32)
        return line->step == sizeof(float) ? LOAD_FLOATS : LOAD_ONE_BY_ONE;
    if (line->step == 1 && !line->shift)
        return LOAD_BYTES;
    if (line->step <= PICKED_FROM / 4)
        return LOAD_PICKED;
#endif
    (void)line;
    return LOAD_ONE_BY_ONE;
}

/* All but the row, which aim_line() sets. */
static inline void begin_line(Line *line, const SgCode *code, const SgInstruction *sample)
{
    const SgTermInfo *term = &sample->term;
    const SgFormatInfo *format = sg_format_info(code->in[term->input]);
    const bool chroma = term->channel == 1 || term->channel == 2;
    *line = (Line){
        .step = format->channels[term->channel].step * format->sample_bytes,
        .shift = chroma ? format->chroma_shift_x : 0,
        .dx = term->dx,
        .width = code->width,
        .vectors_end = code->width,
        .type = format->sample_type,
        .converts = term->type == SG_TERM_FLOAT && format->sample_type != SG_SAMPLE_TYPE_F32,
    };
    line->step_of_four = (4 >> line->shift) * line->step;
    line->fetched_bytes = sample->fetches_ahead ? SG_STRIP / 4 * line->step_of_four : 0;
    line->load = choose_load(line);
    if (line->load == LOAD_ONE_BY_ONE)
        line->vectors_end = 0;
    if (line->load != LOAD_PICKED)
        return;
    const int spanned = (PICKED_FROM - format->sample_bytes + line->step - 1) / line->step;
    line->vectors_end -= (spanned << line->shift) - 3;
    /* A byte that is picked with 0x80 is 0. */
    const Wholes first =
        (((lane_numbers() & 3) + (line->dx & line->shift)) >> line->shift) * line->step;
    line->picks = line->type == SG_SAMPLE_TYPE_U8 ? first | (int32_t)0x80808000
                                                  : first | (first + 1) << 8 | (int32_t)0x80800000;
}

static inline void aim_line(Line *line, const SgOperands *operands, const SgTermInfo *term, int y)
{
    const SgView *image = operands->in[term->input];
    const SgFormatInfo *format = sg_format_info(operands->code->in[term->input]);
    const SgChannelInfo channel = format->channels[term->channel];
    const bool chroma = term->channel == 1 || term->channel == 2;
    const int row =
        reflect(y + term->dy, operands->code->height) >> (chroma ? format->chroma_shift_y : 0);
    line->samples = image->data[channel.plane] + channel.offset * format->sample_bytes +
                    row * image->stride[channel.plane];
}

SPECIALISED const uint8_t *address_of(const Line *line, int x)
{
    return line->samples + (ptrdiff_t)(x >> line->shift) * line->step;
}

SPECIALISED int32_t sample_bits(const uint8_t *sample, SgSampleType type)
{
    return type == SG_SAMPLE_TYPE_U8    ? *sample
           : type == SG_SAMPLE_TYPE_U16 ? *(const uint16_t *)sample
                                        : ((const Cell *)sample)->whole;
}

SPECIALISED int32_t reflected_sample(const Line *line, int x)
{
    return sample_bits(address_of(line, reflect(x, line->width)), line->type);
}

SPECIALISED uint32_t four_bytes(const uint8_t *from)
{
    uint32_t bytes;
    memcpy(&bytes, from, sizeof(bytes));
    return bytes;
}

SPECIALISED Wholes load_bytes(const uint8_t *from)
{
    RETURN_LANES(Wholes, from[i], _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)from)),
                 vqtbl1q_u8((uint8x16_t)vdupq_n_u32(four_bytes(from)),
                            (uint8x16_t)(lane_numbers() | (int32_t)0x80808000)));
}

/* `four` is the bytes from one pixel to the fourth after it. */
SPECIALISED Wholes load_picked(const uint8_t *from, ptrdiff_t four, Wholes picks)
{
    (void)four;
    RETURN_LANES(Wholes,
                 from[picks[i] & 15] | (picks[i] & 0x8000 ? 0 : from[picks[i] >> 8 & 15] << 8),
                 _mm256_shuffle_epi8(
                     _mm256_loadu2_m128i((const __m128i_u *)(from + four), (const __m128i_u *)from),
                     (__m256i)picks),
                 vqtbl1q_u8(vld1q_u8(from), (uint8x16_t)picks));
}

/* Vector `index` of those that start at `from`. */
SPECIALISED Wholes load_vector(const Line *line, Load load, const uint8_t *from, ptrdiff_t index)
{
    const ptrdiff_t four = line->step_of_four;
    return load == LOAD_BYTES ? load_bytes(from + index * LANES)
           : load == LOAD_FLOATS
               ? (Wholes)((const Stored *)from)[index]
               : load_picked(from + index * (LANES / 4) * four, four, line->picks);
}

/* The samples [first, end) of the strip at `x`, which lie within the row. */
SPECIALISED void load_one_by_one(Cell *restrict to, const Line *line, int x, int first, int end)
{
    const uint8_t *from = address_of(line, x + first);
#define EVENLY(kind, bytes_apart)                                                               \
    if (line->type == SG_SAMPLE_TYPE_##kind && line->step == (bytes_apart) && !line->shift) {   \
        for (ptrdiff_t i = 0; i < end - first; i++)                                             \
            to[first + i].whole = sample_bits(from + i * (bytes_apart), SG_SAMPLE_TYPE_##kind); \
        return;                                                                                 \
    }
    EVENLY(F32, 12)
#ifndef SG_VECTOR_BUILD
    EVENLY(U8, 1)
    EVENLY(U8, 3)
    EVENLY(U16, 2)
    EVENLY(F32, 4)
#endif
#undef EVENLY
    for (int i = first; i < end; i++)
        to[i].whole = sample_bits(address_of(line, x + i), line->type);
}

/* For a strip at either end of a row, and for samples that no vector can load. `to` has room for a
 * vector more than a strip. */
static __attribute__((noinline)) void load_into_cells(Cell *restrict to, const Line *line, int x,
                                                      int count)
{
    int first = 0, end = count;
    /* The picks are for vectors that start an even number of pixels into the strip. */
    for (; first < end && (x + first < 0 || first & line->shift); first++)
        to[first].whole = reflected_sample(line, x + first);
    for (; end > first && x + end > line->width; end--)
        to[end - 1].whole = reflected_sample(line, x + end - 1);
    for (; first + LANES <= end && x + first + LANES <= line->vectors_end; first += LANES)
        *(Stored *)&to[first] = load_vector(line, line->load, address_of(line, x + first), 0);
    if (first < end)
        load_one_by_one(to, line, x, first, end);
    /* Values that are made up could send an operation its slow way. */
    const Wholes filler = all_wholes(to[0].whole);
    for (int i = count; i < SG_STRIP; i += LANES)
        *(Stored *)&to[i] = filler;
}

SPECIALISED void load_vectors(Wholes strip[VECTORS], const Line *line, Load load,
                              const uint8_t *from)
{
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        strip[v] = load_vector(line, load, from, v);
}

SPECIALISED void load_cells(Wholes strip[VECTORS], const Cell *cells)
{
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        strip[v] = ((const Stored *)cells)[v];
}

SPECIALISED void store_cells(Stored *cells, const Wholes strip[VECTORS])
{
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        cells[v] = strip[v];
}

SPECIALISED void load_samples(Wholes strip[VECTORS], const Line *line, Span span, Cell *spare)
{
    const int x = span.x + line->dx;
    const uint8_t *from = address_of(line, x < 0 ? 0 : x);
    fetch_ahead(from, line->fetched_bytes);
    if (x < 0 || x + SG_STRIP > line->vectors_end) {
        load_into_cells(spare, line, x, span.count);
        load_cells(strip, spare);
    } else if (line->load == LOAD_BYTES) {
        load_vectors(strip, line, LOAD_BYTES, from);
    } else if (line->load == LOAD_PICKED) {
        load_vectors(strip, line, LOAD_PICKED, from);
    } else {
        load_vectors(strip, line, LOAD_FLOATS, from);
    }
    if (!line->converts)
        return;
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        strip[v] = (Wholes)as_reals(strip[v]);
}

#if HAVE_AVX2
/* For pixels of one or three bytes, which the compiler packs poorly. */
SPECIALISED void store_bytes_avx2(uint8_t *to, const Cell *const from[], int channels)
{
#define CELLS(channel, at) _mm256_loadu_si256((const __m256i *)&from[channel][at])
    for (int i = 0; channels == 1 && i < SG_STRIP; i += 32) {
        const __m256i bytes =
            _mm256_packus_epi16(_mm256_packus_epi32(CELLS(0, i), CELLS(0, i + 8)),
                                _mm256_packus_epi32(CELLS(0, i + 16), CELLS(0, i + 24)));
        _mm256_storeu_si256(
            (__m256i *)(to + i),
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
    }
    const __m256i interleave = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
    for (int i = 0; channels == 3 && i < SG_STRIP; i += 8) {
        const __m256i planar = _mm256_packus_epi16(_mm256_packus_epi32(CELLS(0, i), CELLS(1, i)),
                                                   _mm256_packus_epi32(CELLS(2, i), CELLS(2, i)));
        const __m256i bytes = _mm256_permutevar8x32_epi32(
            _mm256_shuffle_epi8(planar, interleave), _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 3, 7));
        _mm_storeu_si128((__m128i *)(to + 3 * i), _mm256_castsi256_si128(bytes));
        _mm_storel_epi64((__m128i *)(to + 3 * i + 16), _mm256_extracti128_si256(bytes, 1));
    }
#undef CELLS
}
#endif

typedef struct Store Store;
typedef void StoreStrip(uint8_t *restrict to, const Store *store);

/* Where one output's pixels come from, and go to in the row at hand. */
struct Store {
    StoreStrip *store_strip;
    const SgView *image;
    uint8_t *row;
    const SgFormatInfo *format;
    ptrdiff_t pixel_bytes;
    const Cell *from[SG_MAX_CHANNELS]; /* for each sample of a pixel, as in memory */
};

SPECIALISED void store_evenly(uint8_t *restrict to, const Store *store, SgSampleType type,
                              int channels)
{
    const Cell *const strips[] = { store->from[0], store->from[1], store->from[2], store->from[3] };
    fetch_ahead(to, SG_STRIP * channels *
                        (type == SG_SAMPLE_TYPE_U8    ? 1
                         : type == SG_SAMPLE_TYPE_U16 ? 2
                                                      : 4));
#if HAVE_AVX2
    if (type == SG_SAMPLE_TYPE_U8 && (channels == 1 || channels == 3)) {
        store_bytes_avx2(to, strips, channels);
        return;
    }
#endif
    for (ptrdiff_t x = 0; x < SG_STRIP; x++) {
#pragma GCC unroll 4
        for (int i = 0; i < channels; i++) {
            const uint32_t bits = strips[i][x].bits;
            if (type == SG_SAMPLE_TYPE_U8)
                to[x * channels + i] = (uint8_t)bits;
            else if (type == SG_SAMPLE_TYPE_U16)
                ((uint16_t *)to)[x * channels + i] = (uint16_t)bits;
            else
                ((Cell *)to)[x * channels + i].bits =
                    (int32_t)(bits & INT32_MAX) > 0x7f800000 ? SG_STORED_NAN : bits;
        }
    }
}

#define COMMON_PIXELS(EACH) \
    EACH(U8, 1) EACH(U8, 3) EACH(U8, 4) EACH(U16, 1) EACH(F32, 1) EACH(F32, 3)
#define DEFINE_STORE(kind, channels)                                                \
    static void store_##kind##x##channels(uint8_t *restrict to, const Store *store) \
    {                                                                               \
        store_evenly(to, store, SG_SAMPLE_TYPE_##kind, channels);                   \
    }
COMMON_PIXELS(DEFINE_STORE)

static void store_any(uint8_t *restrict to, const Store *store)
{
    store_evenly(to, store, store->format->sample_type, store->format->n_channels);
}

static inline StoreStrip *choose_store(const SgFormatInfo *format)
{
#define TRY_STORE(kind, channels)                                                         \
    if (format->sample_type == SG_SAMPLE_TYPE_##kind && format->n_channels == (channels)) \
        return store_##kind##x##channels;
    COMMON_PIXELS(TRY_STORE)
    return store_any;
}

/* `spare` has room for a strip of any pixels. */
SPECIALISED void store_samples(const Store *store, Span span, Cell *spare)
{
    uint8_t *to = store->row + span.x * store->pixel_bytes;
    store->store_strip(span.count == SG_STRIP ? to : (uint8_t *)spare, store);
    if (span.count < SG_STRIP)
        memcpy(to, spare, (size_t)(span.count * store->pixel_bytes));
}

#endif
