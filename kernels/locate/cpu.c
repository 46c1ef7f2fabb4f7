/* The steps of a search on the host. */
#include "kernels/locate/decide.h"
#include "kernels/locate/follow.h"
#include "kernels/locate/peaks.h"
#include "kernels/locate/twins.h"

enum {
    CHUNK = 512, /* pixels of a row that are worked on at once */
};

void SG_THIS_VERSION(sg_locate_gray_rows)(const void *opaque, SgRange range)
{
    const SgLocate *locate = opaque;
    for (int y = range.first; y < range.end; y++)
        SG_THIS_VERSION(sg_gray_row)
    (sg_plane_row(locate->levels[0], y), sg_plane_row(locate->image, y), locate->image.width,
     locate->layout);
}

/* Makes `count` pixels from x on, none of which needs any from outside its row. */
static void halve_inner(uint8_t *restrict to, SgPlane from, int x, int y, int count)
{
    const uint8_t *rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = sg_plane_row(from, sg_clamp(2 * y - 1 + i, 0, from.height - 1)) + 2 * x - 1;
    uint16_t sums[2 * CHUNK + 2];
    for (int i = 0; i < 2 * count + 2; i++)
        sums[i] = (uint16_t)sg_binomial(rows[0][i], rows[1][i], rows[2][i], rows[3][i]);
    for (int i = 0; i < count; i++)
        to[x + i] = (uint8_t)((uint16_t)(sg_binomial(sums[2 * i], sums[2 * i + 1], sums[2 * i + 2],
                                                     sums[2 * i + 3]) +
                                         32) >>
                              6);
}

void SG_THIS_VERSION(sg_halve_rows)(const void *opaque, SgRange range)
{
    const SgHalving *halving = opaque;
    const int last = halving->to.width - 1;
    for (int y = range.first; y < range.end; y++) {
        uint8_t *to = sg_plane_row(halving->to, y);
        to[0] = sg_halved_at(halving->from, 0, y);
        for (int x = 1; x < last; x += CHUNK)
            halve_inner(to, halving->from, x, y, sg_min(CHUNK, last - x));
        to[last] = sg_halved_at(halving->from, last, y);
    }
}

void SG_THIS_VERSION(sg_locate_prepare)(const SgLocate *locate)
{
    for (int angle = 0; angle < locate->n_angles; angle++)
        find_offsets(locate, angle);
    memset(locate->counts, 0, sizeof(*locate->counts));
}

static void find_gradients(uint8_t *restrict directions, uint16_t *restrict strengths, SgPlane top,
                           int y)
{
    const SgThreeRows rows = sg_three_rows(top, y);
    const int last = top.width - 1;
    sg_find_gradient(directions, strengths, top.data, rows, 0, 0, sg_min(1, last));
    for (int x = 1; x < last; x++)
        sg_find_gradient(directions + x, strengths + x, top.data, rows, x - 1, x, x + 1);
    sg_find_gradient(directions + last, strengths + last, top.data, rows, sg_max(last - 1, 0), last,
                     last);
}

void SG_THIS_VERSION(sg_locate_gradient_rows)(const void *opaque, SgRange range)
{
    const SgLocate *locate = opaque;
    for (int y = range.first; y < range.end; y++)
        find_gradients(sg_plane_row(locate->directions, y),
                       locate->strengths + y * locate->directions.stride,
                       locate->levels[locate->top], y);
}

/* For `count` pixels of the top level from x on, none of which is at an end of its row. */
static void cast_votes(const SgLocate *locate, int x, int y, int count)
{
    const SgThreeRows rows = sg_three_rows(locate->directions, y);
    const uint8_t *directions = sg_plane_row(locate->directions, y) + x;
    uint8_t discounts[CHUNK];
    for (int i = 0; i < count; i++)
        discounts[i] = sg_discount_at(locate->strengths + x, rows, i - 1, i, i + 1);
    for (int wanted = 0; wanted < SG_DIRECTIONS; wanted++) {
        uint8_t *restrict votes =
            sg_plane_row(locate->votes, (y + locate->margin) * SG_DIRECTIONS + wanted) +
            locate->margin + x;
        for (int i = 0; i < count; i++)
            votes[i] = sg_vote(directions[i], discounts[i], wanted);
    }
}

void SG_THIS_VERSION(sg_locate_vote_rows)(const void *opaque, SgRange range)
{
    const SgLocate *locate = opaque;
    const SgPlane top = locate->directions;
    for (int row = range.first; row < range.end; row++) {
        const int y = row - locate->margin;
        memset(sg_plane_row(locate->votes, row * SG_DIRECTIONS), 0,
               (size_t)locate->votes.stride * SG_DIRECTIONS);
        for (int x = 1; x < top.width - 1 && y >= 0 && y < top.height; x += CHUNK)
            cast_votes(locate, x, y, sg_min(CHUNK, top.width - 1 - x));
    }
}

/* No sum passes 255, so a word of any width adds its bytes apart. */
#if !defined(SG_VECTOR_BUILD)
typedef uint64_t Sums;
#elif defined(__x86_64__)
typedef uint8_t Sums __attribute__((vector_size(32)));
#else
typedef uint8_t Sums __attribute__((vector_size(16)));
#endif

static void add_votes(uint8_t totals[SG_SEARCH_RUN], const uint8_t *votes, const int32_t *offsets,
                      int count)
{
    Sums sums[SG_SEARCH_RUN / sizeof(Sums)] = { 0 };
    for (int point = 0; point < count; point++) {
        for (size_t i = 0; i < SG_SEARCH_RUN / sizeof(Sums); i++) {
            Sums more;
            memcpy(&more, votes + offsets[point] + i * sizeof(Sums), sizeof(more));
            sums[i] += more;
        }
    }
    memcpy(totals, sums, sizeof(sums));
}

static void search_run(const SgLocate *locate, int x, int y)
{
    uint32_t best[SG_SEARCH_RUN] = { 0 };
    for (int angle = 0; angle < locate->n_angles; angle++) {
        uint8_t totals[SG_SEARCH_RUN];
        add_votes(totals, sg_votes_around(locate, x, y), locate->offsets + angle * locate->n_points,
                  locate->n_points);
        for (int i = 0; i < SG_SEARCH_RUN; i++) {
            const uint32_t key = (uint32_t)totals[i] << 16 | (uint32_t)angle;
            best[i] = key > best[i] ? key : best[i];
        }
    }
    memcpy(sg_best_row(locate, y) + x, best, sizeof(best));
}

/* Going down a column of runs keeps most of the votes in the cache. */
void SG_THIS_VERSION(sg_locate_search_rows)(const void *opaque, SgRange range)
{
    const SgLocate *locate = opaque;
    for (int x = 0; x < locate->best_stride; x += SG_SEARCH_RUN)
        for (int y = range.first; y < range.end; y++)
            search_run(locate, x, y);
}

void SG_THIS_VERSION(sg_locate_nominate)(const SgLocate *locate)
{
    const int height = locate->levels[locate->top].height;
    for (int y = 0; y < height; y++)
        count_peaks(locate, y);
    const Cut cut = find_cut(locate);
    for (int y = 0, ties = 0; y < height; y++)
        nominate_row(locate, y, cut, &ties);
}

void SG_THIS_VERSION(sg_locate_follow_candidates)(const void *opaque, SgRange range)
{
    for (int index = range.first; index < range.end; index++)
        follow(opaque, index);
}

void SG_THIS_VERSION(sg_locate_decide)(const SgLocate *locate)
{
    decide(locate);
}

SG_ONCE void SG_THIS_VERSION(sg_model_find_twins)(SgModel *model, const SgPlane *levels)
{
    find_twins(model, levels);
}
