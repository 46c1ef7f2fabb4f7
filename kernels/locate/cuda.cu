/* A thread makes a pixel or scores four places. A block takes a row of peaks, or a candidate. */
#include "kernels/locate/decide.h"
#include "kernels/locate/follow.h"
#include "kernels/locate/peaks.h"

constexpr int TILE_WIDTH = 32, TILE_HEIGHT = 8, TEAM = 256;
constexpr int THREAD_ANGLES = 8;

static_assert(4 * TILE_WIDTH == SG_SEARCH_RUN, "a warp scores a run");

static __device__ __forceinline__ int2 own_pixel()
{
    return make_int2(blockIdx.x * TILE_WIDTH + threadIdx.x,
                     block_row() * TILE_HEIGHT + threadIdx.y);
}

static __global__ void make_gray(SgPlane image, SgGrayLayout layout, SgPlane gray)
{
    const auto [x, y] = own_pixel();
    if (x < gray.width && y < gray.height)
        sg_plane_row(gray, y)[x] =
            sg_gray_pixel(sg_plane_row(image, y) + x * layout.pixel_bytes, layout);
}

static __global__ void halve(SgPlane from, SgPlane to)
{
    const auto [x, y] = own_pixel();
    if (x < to.width && y < to.height)
        sg_plane_row(to, y)[x] = sg_halved_at(from, x, y);
}

static __global__ void prepare(const __grid_constant__ SgLocate locate)
{
    find_offsets(&locate, blockIdx.x);
    if (blockIdx.x == 0)
        TEAM_FOR (i, int(sizeof(SgLocateCounts) / sizeof(int)))
            reinterpret_cast<int *>(locate.counts)[i] = 0;
}

static __global__ void find_gradients(const __grid_constant__ SgLocate locate)
{
    const auto [x, y] = own_pixel();
    const SgPlane top = locate.levels[locate.top];
    const ptrdiff_t at = y * locate.directions.stride + x;
    if (x < top.width && y < top.height)
        sg_find_gradient(locate.directions.data + at, locate.strengths + at, top.data,
                         sg_three_rows(top, y), max(x - 1, 0), x, min(x + 1, top.width - 1));
}

static __global__ void vote(const __grid_constant__ SgLocate locate)
{
    const auto [x, y] = own_pixel();
    const SgPlane top = locate.levels[locate.top];
    if (x >= locate.votes.width || y * SG_DIRECTIONS >= locate.votes.height)
        return;
    const int u = x - locate.margin, v = y - locate.margin;
    uint8_t direction = 0, discount = SG_FULL_VOTE;
    if (u > 0 && u < top.width - 1 && v >= 0 && v < top.height) {
        direction = sg_plane_row(locate.directions, v)[u];
        discount =
            sg_discount_at(locate.strengths, sg_three_rows(locate.directions, v), u - 1, u, u + 1);
    }
#pragma unroll 1
    for (int wanted = 0; wanted < SG_DIRECTIONS; wanted++)
        sg_plane_row(locate.votes, y * SG_DIRECTIONS + wanted)[x] =
            sg_vote(direction, discount, wanted);
    if (x < locate.best_stride && y < top.height)
        sg_best_row(&locate, y)[x] = 0;
}

/* Blocks share out the angles too, since a small level has too few places to fill a GPU. */
static __global__ void search(const __grid_constant__ SgLocate locate)
{
    const int runs = locate.best_stride / SG_SEARCH_RUN, first = blockIdx.x / runs * THREAD_ANGLES;
    const int x = blockIdx.x % runs * SG_SEARCH_RUN + 4 * threadIdx.x, y = own_pixel().y;
    if (y >= locate.levels[locate.top].height)
        return;
    const auto *votes = reinterpret_cast<const uint32_t *>(sg_votes_around(&locate, x, y));
    uint32_t best[4] = {};
#pragma unroll 1
    for (int angle = first; angle < min(first + THREAD_ANGLES, locate.n_angles); angle++) {
        const int32_t *offsets = locate.offsets + angle * locate.n_points;
        uint32_t sums = 0;
#pragma unroll 7
        for (int point = 0; point < locate.n_points; point++) {
            const uint32_t offset = __ldg(offsets + point);
            const uint32_t *words = votes + offset / 4;
            sums += __funnelshift_r(__ldg(words), __ldg(words + 1), 8 * offset);
        }
        for (int i = 0; i < 4; i++)
            best[i] = max(best[i], byte_of(&sums, i) << 16 | angle);
    }
    for (int i = 0; i < 4; i++)
        atomicMax(sg_best_row(&locate, y) + x + i, best[i]);
}

static __global__ void count_row(const __grid_constant__ SgLocate locate)
{
    count_peaks(&locate, blockIdx.x);
}

static __global__ void nominate(const __grid_constant__ SgLocate locate)
{
    const Cut cut = find_cut(&locate);
    int ties[1] = {};
    TEAM_FOR (y, int(blockIdx.x))
        ties[0] += locate.row_peaks[y * SG_VOTE_SUMS + cut.votes];
    TEAM_COMBINE(ties, TEAM_SUM);
    nominate_row(&locate, blockIdx.x, cut, ties);
}

static __global__ void __launch_bounds__(TEAM) follow_one(const __grid_constant__ SgLocate locate)
{
    if (int(blockIdx.x) < locate.counts->candidates)
        follow(&locate, blockIdx.x);
}

static __global__ void __launch_bounds__(TEAM) decide_all(const __grid_constant__ SgLocate locate)
{
    decide(&locate);
}

int sg_locate_cuda(const SgLocate *locate, void *stream)
{
    int error = 0;
    const auto then = [&](auto kernel, dim3 grid, dim3 block, auto... args) {
        error = error ? error : launch(kernel, grid, block, 0, stream, args...);
    };
    const auto tiles = [](int width, int height) {
        return grid_of(width, TILE_WIDTH, height, TILE_HEIGHT);
    };
    const dim3 tile(TILE_WIDTH, TILE_HEIGHT);
    const SgPlane *levels = locate->levels;
    const int rows = levels[locate->top].height;
    if (locate->layout.pixel_bytes > 1)
        then(make_gray, tiles(levels->width, levels->height), tile, locate->image, locate->layout,
             *levels);
    for (int i = 1; i <= locate->top; i++)
        then(halve, tiles(levels[i].width, levels[i].height), tile, levels[i - 1], levels[i]);
    then(prepare, locate->n_angles, 64, *locate);
    then(find_gradients, tiles(locate->directions.width, rows), tile, *locate);
    then(vote, tiles(locate->votes.width, locate->votes.height / SG_DIRECTIONS), tile, *locate);
    then(search, tiles(locate->best_stride / 4 * sg_div_up(locate->n_angles, THREAD_ANGLES), rows),
         tile, *locate);
    then(count_row, rows, TEAM, *locate);
    then(nominate, rows, TEAM, *locate);
    then(follow_one, locate->most_candidates, TEAM, *locate);
    then(decide_all, 1, TEAM, *locate);
    return error;
}
