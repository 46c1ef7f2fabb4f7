/* Each pass goes over spans of a row, and skips those that hold only zeros. */
#include "kernels/split/basins.h"

enum {
    SPAN = SG_SPLIT_SPAN,
    HIGHEST = SG_SPLIT_REACH * SG_SPLIT_REACH,
};

static inline uint16_t greatest(const uint16_t *heights)
{
    uint16_t most = 0;
    for (int x = 0; x < SPAN; x++)
        most = heights[x] > most ? heights[x] : most;
    return most;
}

static inline bool is_empty(const uint16_t *heights)
{
    uint64_t words[SPAN / 4], any = 0;
    memcpy(words, heights, sizeof(words));
    for (int i = 0; i < SPAN / 4; i++)
        any |= words[i];
    return !any;
}

static void gaps_from_above(const SgBasins *basins, SgPlane mask)
{
    memset(basins->gaps, SG_SPLIT_REACH, (size_t)basins->pitch);
    for (int y = 0; y < mask.height; y++) {
        const uint8_t *pixels = sg_plane_row(mask, y),
                      *above = basins->gaps + cell_at(basins, 0, y - 1);
        uint8_t *gaps = basins->gaps + cell_at(basins, 0, y);
        for (int x = 0; x < mask.width; x++) {
            const uint8_t further = (uint8_t)(above[x] + 1);
            gaps[x] = !pixels[x] ? 0 : further < SG_SPLIT_REACH ? further : SG_SPLIT_REACH;
        }
    }
}

/* Looks outwards along the row, until no column that is further away can hold a nearer 0. */
static void span_heights(uint16_t *restrict heights, const uint16_t *squares)
{
    uint16_t least[SPAN];
    memcpy(least, squares, sizeof(least));
    for (int first = 1; first * first < greatest(least); first += 4) {
        for (int dx = first; dx < first + 4; dx++) {
            const uint16_t step = (uint16_t)(dx * dx), room = (uint16_t)(HIGHEST - step);
            for (int x = 0; x < SPAN; x++) {
                uint16_t square =
                    squares[x - dx] < squares[x + dx] ? squares[x - dx] : squares[x + dx];
                square = (uint16_t)((square < room ? square : room) + step);
                least[x] = square < least[x] ? square : least[x];
            }
        }
    }
    memcpy(heights, least, sizeof(least));
}

static void find_heights(const SgBasins *basins, SgPlane mask)
{
    gaps_from_above(basins, mask);
    const size_t pitch = (size_t)basins->pitch;
    memset(basins->gaps + cell_at(basins, -1, mask.height), SG_SPLIT_REACH, pitch);
    memset(basins->heights, 0, (pitch + 1) * sizeof(uint16_t));
    memset(basins->heights + cell_at(basins, -1, mask.height), 0, pitch * sizeof(uint16_t));
    for (int x = 0; x < basins->pitch + 2 * SG_SPLIT_MARGIN; x++)
        basins->line[x] = HIGHEST;
    uint16_t *squares = basins->line + SG_SPLIT_MARGIN;
    for (int y = mask.height; y--;) {
        uint8_t *gaps = basins->gaps + cell_at(basins, 0, y);
        const uint8_t *below = gaps + pitch;
        for (int x = 0; x < mask.width; x++) {
            const uint8_t further = (uint8_t)(below[x] + 1);
            gaps[x] = further < gaps[x] ? further : gaps[x];
            squares[x] = (uint16_t)(gaps[x] * gaps[x]);
        }
        uint16_t *heights = basins->heights + cell_at(basins, 0, y);
        for (int x = 0; x < mask.width; x += SPAN)
            span_heights(heights + x, squares + x);
        heights[-1] = 0;
        memset(heights + mask.width, 0, (pitch - 1 - (size_t)mask.width) * sizeof(uint16_t));
    }
}

/* Going backwards, a cell that climbs to a later one can take over that one's parent at once. */
static void climb(const SgBasins *basins, uint32_t first)
{
    const uint16_t *heights = basins->heights + first;
    const int pitch = basins->pitch;
    int steps[SPAN];
    for (int x = 0; x < SPAN; x++)
        steps[x] = steepest_step(heights + x, pitch);
    for (uint32_t x = SPAN; x--;) {
        if (!heights[x])
            continue;
        const uint32_t next = first + x + (uint32_t)steps[x];
        basins->parents[first + x] = steps[x] > 0 ? basins->parents[next] : next;
        if (!steps[x])
            basins->passes[next / 2] = 0;
    }
}

/* Returns how many it has listed. The cells before the span already point at their peaks. */
static uint32_t list_borders(uint32_t *borders, const SgBasins *basins, uint32_t first)
{
    const uint16_t *heights = basins->heights + first;
    uint32_t *parents = basins->parents + first;
    for (uint32_t x = 0; x < SPAN; x++)
        if (heights[x])
            parents[x] = peak_of(basins, parents[x]);
    uint32_t differs[SPAN] = { 0 }, count = 0;
    for (int nth = 0; nth < EARLIER; nth++) {
        const int back = step_back(basins->pitch, nth);
        for (int x = 0; x < SPAN; x++)
            differs[x] |=
                (heights[x] != 0) & (heights[x - back] != 0) & (parents[x - back] != parents[x]);
    }
    for (uint32_t x = 0; x < SPAN; x++) {
        borders[count] = first + x;
        count += differs[x];
    }
    return count;
}

__attribute__((nonnull)) void SG_THIS_VERSION(sg_split_parts)(const SgSplit *args, void *scratch)
{
    const SgPlane mask = args->mask;
    const SgBasins basins = sg_basins_in(scratch, mask.width, mask.height);
    find_heights(&basins, mask);
    for (int y = mask.height; y--;)
        for (int x = (mask.width - 1) / SPAN * SPAN; x >= 0; x -= SPAN)
            if (!is_empty(basins.heights + cell_at(&basins, x, y)))
                climb(&basins, cell_at(&basins, x, y));
    uint32_t n_borders = 0;
    for (int y = 0; y < mask.height; y++)
        for (int x = 0; x < mask.width; x += SPAN)
            if (!is_empty(basins.heights + cell_at(&basins, x, y)))
                n_borders +=
                    list_borders(basins.borders + n_borders, &basins, cell_at(&basins, x, y));

    uint32_t n_offered;
    do {
        n_offered = 0;
        for (uint32_t i = 0; i < n_borders; i++)
            offer_passes(&basins, &basins.borders[i], args, &n_offered);
        for (uint32_t i = 0; i < n_offered; i++)
            take_pass(&basins, basins.offered[i]);
    } while (n_offered);

    sg_copy_rows(args->result, mask, 0, mask.height);
    for (uint32_t i = 0; i < n_borders; i++)
        cut(&basins, basins.borders[i], args->result);
}
