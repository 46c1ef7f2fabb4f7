/* Gradients and edges, anywhere between a picture's pixels. The template and the picture are
 * measured in the same way, so whatever displaces an edge in one does so in the other. */
#ifndef SG_KERNELS_LOCATE_EDGES_H
#define SG_KERNELS_LOCATE_EDGES_H

#include <math.h>

#include "kernels/locate/model.h"
#include "kernels/team.h"

#if defined(SG_VECTOR_BUILD) && defined(__x86_64__)
#include <immintrin.h>
#endif

SG_INLINE float sg_dot(SgPoint a, SgPoint b)
{
    return a.x * b.x + a.y * b.y;
}

SG_INLINE SgPoint sg_step(SgPoint from, SgPoint direction, float distance)
{
    const SgPoint to = { from.x + direction.x * distance, from.y + direction.y * distance };
    return to;
}

/* `turn` is a cosine and a sine. */
SG_INLINE SgPoint sg_turned(SgPoint point, SgPoint turn)
{
    const SgPoint to = { point.x * turn.x - point.y * turn.y, point.x * turn.y + point.y * turn.x };
    return to;
}

SG_INLINE float sg_within(float value, float low, float high)
{
    value = value > low ? value : low;
    return value < high ? value : high;
}

SG_INLINE bool sg_is_inside(SgPlane plane, SgPoint at, float margin)
{
    return at.x >= margin && at.y >= margin && at.x <= (float)plane.width - margin &&
           at.y <= (float)plane.height - margin;
}

SG_INLINE SgPoint sg_gradient_of_sums(int x, int y)
{
    const float unit = 1.0F / (SG_TAP_UNIT * SG_TAP_UNIT);
    const SgPoint gradient = { (float)x * unit, (float)y * unit };
    return gradient;
}

/* Reads 8 bytes of each row. */
#if defined(SG_VECTOR_BUILD) && defined(__x86_64__)
static inline SgPoint sg_inner_gradient(const uint8_t *row, ptrdiff_t stride,
                                        const SgEdgeTaps *across, const SgEdgeTaps *down)
{
    __m256i bells = _mm256_setzero_si256(), slopes = bells;
    for (int i = 0; i < SG_TAPS; i += 2, row += 2 * stride) {
        const __m256i pairs = _mm256_cvtepu8_epi16(
            _mm_unpacklo_epi8(_mm_loadu_si64(row), _mm_loadu_si64(row + stride)));
        int32_t bell, slope;
        memcpy(&bell, down->bell + i, sizeof(bell));
        memcpy(&slope, down->slope + i, sizeof(slope));
        bells = _mm256_add_epi32(bells, _mm256_madd_epi16(pairs, _mm256_set1_epi32(bell)));
        slopes = _mm256_add_epi32(slopes, _mm256_madd_epi16(pairs, _mm256_set1_epi32(slope)));
    }
    const __m256i both = _mm256_hadd_epi32(
        _mm256_mullo_epi32(bells,
                           _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)across->slope))),
        _mm256_mullo_epi32(slopes,
                           _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)across->bell))));
    const __m128i halves =
        _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));
    const __m128i sums = _mm_hadd_epi32(halves, halves);
    return sg_gradient_of_sums(_mm_cvtsi128_si32(sums), _mm_extract_epi32(sums, 1));
}
#elif !defined(__CUDACC__)
TEAMWORK_APART SgPoint sg_inner_gradient(const uint8_t *row, ptrdiff_t stride,
                                         const SgEdgeTaps *across, const SgEdgeTaps *down)
{
    int bells[8] = { 0 }, slopes[8] = { 0 }, x = 0, y = 0;
    for (int i = 0; i < SG_TAPS; i++, row += stride)
        for (int j = 0; j < 8; j++)
            bells[j] += down->bell[i] * row[j], slopes[j] += down->slope[i] * row[j];
    for (int j = 0; j < 8; j++)
        x += across->slope[j] * bells[j], y += across->bell[j] * slopes[j];
    return sg_gradient_of_sums(x, y);
}
#endif

/* The picture's edge repeats. */
TEAMWORK_APART SgPoint sg_outer_gradient(SgPlane plane, int left, int top, const SgEdgeTaps *across,
                                         const SgEdgeTaps *down)
{
    int x = 0, y = 0;
    for (int i = 0; i < SG_TAPS; i++) {
        const uint8_t *row = sg_plane_row(plane, sg_clamp(top + i, 0, plane.height - 1));
        int bell = 0, slope = 0;
        for (int j = 0; j < SG_TAPS; j++) {
            const int pixel = row[sg_clamp(left + j, 0, plane.width - 1)];
            bell += across->bell[j] * pixel, slope += across->slope[j] * pixel;
        }
        x += down->bell[i] * slope, y += down->slope[i] * bell;
    }
    return sg_gradient_of_sums(x, y);
}

/* In gray levels to a pixel. The place may be up to a dozen pixels outside the picture. */
TEAMWORK SgPoint sg_gradient_at(SgPlane plane, const SgEdgeTaps *taps, SgPoint at)
{
    const int beyond = 16; /* keeps the numbers positive */
    const float start = ((float)beyond - 2.5F) * SG_TAP_PHASES + 0.5F;
    const unsigned u = (unsigned)(int)(at.x * SG_TAP_PHASES + start),
                   v = (unsigned)(int)(at.y * SG_TAP_PHASES + start);
    const int left = (int)(u / SG_TAP_PHASES) - beyond, top = (int)(v / SG_TAP_PHASES) - beyond;
    const SgEdgeTaps *across = &taps[u % SG_TAP_PHASES], *down = &taps[v % SG_TAP_PHASES];
#ifndef __CUDACC__
    if (left >= 0 && top >= 0 && left + 8 <= plane.width && top + SG_TAPS <= plane.height)
        return sg_inner_gradient(sg_plane_row(plane, top) + left, plane.stride, across, down);
#endif
    return sg_outer_gradient(plane, left, top, across, down);
}

typedef struct SgEdge {
    float offset;    /* along the normal */
    float strength;  /* of the gradient along the normal, or 0 if there is no edge */
    float sharpness; /* how far that falls a pixel to either side */
    SgPoint gradient;
} SgEdge;

/* Climbs along the normal to where the picture brightens fastest, for up to `reach` pixels. */
TEAMWORK SgEdge sg_edge_near(SgPlane plane, const SgEdgeTaps *taps, SgPoint at, SgPoint normal,
                             int reach)
{
    SgEdge edge = { 0, 0, 0, sg_gradient_at(plane, taps, at) };
    const SgPoint before = sg_gradient_at(plane, taps, sg_step(at, normal, -1)),
                  after = sg_gradient_at(plane, taps, sg_step(at, normal, 1));
    const bool forwards = sg_dot(after, normal) > sg_dot(before, normal);
    const float way = forwards ? 1 : -1;
    SgPoint next = forwards ? after : before;
    float behind = sg_dot(forwards ? before : after, normal), here = sg_dot(edge.gradient, normal);
    for (; sg_dot(next, normal) > here; reach--) {
        if (!reach)
            return edge;
        behind = here, here = sg_dot(next, normal);
        edge.gradient = next;
        edge.offset += way;
        next = sg_gradient_at(plane, taps, sg_step(at, normal, edge.offset + way));
    }
    const float ahead = sg_dot(next, normal);
    edge.sharpness = (here - ahead) + (here - behind);
    if (here > 0 && edge.sharpness > 0) {
        edge.offset += way * (ahead - behind) / (2 * edge.sharpness);
        edge.strength = here;
    }
    return edge;
}

#endif
