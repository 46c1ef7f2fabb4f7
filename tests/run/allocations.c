/* A warm run allocates nothing. The linker sends the library's allocations through here. */
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/support/graphs.h"

static atomic_long allocations;

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier, bugprone-macro-parentheses) */
#define COUNTED(type, name, params, args)  \
    type __real_##name params;             \
    type __wrap_##name params;             \
    type __wrap_##name params              \
    {                                      \
        atomic_fetch_add(&allocations, 1); \
        return __real_##name args;         \
    }
COUNTED(void *, malloc, (size_t bytes), (bytes))
COUNTED(void *, calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(void *, realloc, (void *old, size_t bytes), (old, bytes))
COUNTED(int, posix_memalign, (void **memory, size_t alignment, size_t bytes),
        (memory, alignment, bytes))
COUNTED(char *, strdup, (const char *text), (text))
#if SG_HAVE_CUDA
COUNTED(int, cudaMalloc, (void **memory, size_t bytes), (memory, bytes))
COUNTED(int, cudaHostAlloc, (void **memory, size_t bytes, unsigned flags), (memory, bytes, flags))
#endif
/* NOLINTEND(clang-diagnostic-reserved-identifier, bugprone-macro-parentheses) */

enum {
    WIDTH = 640,
    HEIGHT = 640, /* enough to be split among threads */
    FRAMES = 40,
};

/* The pools and slots grow to the deepest queue that they meet, so the warm-up fills them. */
static void push_and_pull(SgRun *run, int depth, int frames)
{
    static uint8_t pixels[WIDTH * HEIGHT], mask[WIDTH * HEIGHT];
    const SgLoan loan = gray_loan(pixels, WIDTH, HEIGHT);
    for (int done = 0; done < frames; done += depth) {
        for (int i = 0; i < depth; i++)
            OK(sg_run_push(run, "photo", &loan, SG_FOREVER, &last_error));
        OK(sg_run_drain(run, SG_FOREVER, &last_error));
        for (int i = 0; i < depth; i++)
            pull_gray(run, "out", mask);
    }
}

static void pushed_frames(void **state)
{
    const char *const graphs[] = { BINARIZE_GRAPH("host-threshold"), BINARIZE_GRAPH("threshold") };
    for (size_t i = 0; i < COUNT(graphs); i++) {
        SgRun *run = start_run(
            graphs[i], (SgRunParams){ .device = device_of(state), .threads = 3, .in_flight = 2 },
            BOUND("photo", "out"));
        push_and_pull(run, 4, FRAMES);
        const long warm = allocations;
        assert_true(warm > 0);
        push_and_pull(run, 4, FRAMES);
        push_and_pull(run, 1, FRAMES / 10);
        assert_int_equal(allocations, warm);
        sg_run_destroy(&run);
    }
}

static long allocations_of_a_run(const char *device, int64_t frames)
{
    const long before = allocations;
    SgRun *run = start_run(
        "nodes: {photo: {type: source, loop: true, width: 64, height: 48},"
        " gray: {type: blur-gray, in: photo}, hist: {type: histogram, in: gray},"
        " out: {type: sink, in: hist}}",
        (SgRunParams){ .device = device, .frames = frames, .in_flight = 1, .time_steps = true },
        NULL);
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    sg_run_destroy(&run);
    return allocations - before;
}

static void a_looped_source(void **state)
{
    const char *device = device_of(state);
    allocations_of_a_run(device, 1);
    assert_int_equal(allocations_of_a_run(device, 1000), allocations_of_a_run(device, 10));
}

/* The sink keeps the frames of `before`, and passes them on when they are too old. */
static void frames_that_wait_for_an_event(void **state)
{
    static uint8_t black[64];
    SgRun *run = start_run(
        "nodes: {in: {type: source}, hist: {type: histogram, in: in},"
        " level: {type: threshold, in: hist, method: mean},"
        " some: {type: crop, in: in, every: 2},"
        " out: {type: sink, in: {value: some, when: level}, path: '%d.png', fps: 10, before: 1}}",
        (SgRunParams){ .device = device_of(state), .in_flight = 1 }, BOUND("in"));
    long warm = 0;
    for (int i = 0; i < 2 * FRAMES; i++) {
        OK(push_row(run, "in", black, sizeof(black)));
        OK(sg_run_drain(run, SG_FOREVER, &last_error));
        warm = i < FRAMES ? allocations : warm;
    }
    assert_int_equal(allocations, warm);
    sg_run_destroy(&run);
}

static void tracking_and_counting(void **state)
{
    SgRun *run = start_run(
        "nodes: {photo: {type: source}, found: {type: blobs, in: photo},"
        " some: {type: filter, in: found, where: width > 0, every: 2},"
        " tracks: {type: track, in: some, min-hits: 1, max-age: 0},"
        " door: {type: zone, in: tracks, line: [[30, 0], [30, 9]]},"
        " drawn: {type: overlay, in: {image: photo, table: tracks, zone: door.outline,"
        " totals: door.totals}}, out: {type: sink, in: drawn}}",
        (SgRunParams){ .device = device_of(state), .in_flight = 1 }, BOUND("photo", "out"));
    long warm = 0;
    for (int frame = 0; frame < 10 * FRAMES; frame++) {
        uint8_t pixels[64] = { 0 };
        memset(pixels + frame * frame % 60, 255, 4);
        SgBuffer *buffer;
        OK(push_row(run, "photo", pixels, sizeof(pixels)));
        OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
        sg_buffer_unref(&buffer);
        warm = frame == FRAMES ? allocations : warm;
    }
    assert_int_equal(allocations, warm);
    sg_run_destroy(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = { ON_EACH_DEVICE(pushed_frames),
                                        ON_EACH_DEVICE(a_looped_source),
                                        ON_EACH_DEVICE(tracking_and_counting),
                                        ON_EACH_DEVICE(frames_that_wait_for_an_event) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
