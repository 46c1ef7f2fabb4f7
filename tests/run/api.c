/* The public API, as a program uses it. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/graphs.h"

static void queues_are_bounded_and_results_in_order(void **state)
{
    SgRun *run =
        start_run(CHAIN("type: blur-gray, size: 1"),
                  (SgRunParams){ .device = device_of(state), .in_flight = 3 }, BOUND("in", "out"));
    uint8_t pixels[7] = { 10, 11, 12, 13, 14, 15, 16 }, result;
    atomic_int released = 0;
    SgBuffer *buffer;
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, 0, &last_error), SG_AGAIN);
    for (int i = 0; i < 6; i++)
        OK(push_counted(run, &pixels[i], 1, &released, SG_FOREVER));
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    assert_int_equal(released, 6);
    assert_int_equal(push_counted(run, &pixels[6], 1, &released, 5), SG_AGAIN);
    OK(sg_run_finish(run, &last_error));
    assert_int_equal(push_counted(run, &pixels[6], 1, &released, SG_FOREVER), SG_END);
    for (int i = 0; i < 6; i++) {
        assert_int_equal(pull_gray(run, "out", &result), i);
        assert_int_equal(result, pixels[i]);
    }
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error), SG_END);
    sg_run_destroy(&run);
    assert_int_equal(released, 6);
}

static void sixteen_frames_can_be_pushed_ahead_on_any_machine(void **state)
{
    SgRun *run =
        start_run(CHAIN("type: blur-gray"),
                  (SgRunParams){ .device = device_of(state), .threads = 1 }, BOUND("in", "out"));
    uint8_t pixel = 0;
    atomic_int released = 0;
    for (int i = 0; i < 16; i++)
        OK(push_counted(run, &pixel, 1, &released, SG_FOREVER));
    assert_int_equal(push_counted(run, &pixel, 1, &released, 1), SG_AGAIN);
    sg_run_destroy(&run);
    assert_int_equal(released, 16);
}

static void frames_finish_with_no_caller_present(void **state)
{
    SgRun *run = start_run(BINARIZE_GRAPH("host-threshold"),
                           (SgRunParams){ .device = device_of(state) }, BOUND("photo"));
    uint8_t pixels[4] = { 0 };
    const SgLoan loan = gray_loan(pixels, 2, 2);
    for (int frames = 1; frames <= 3; frames++) {
        OK(sg_run_push(run, "photo", &loan, SG_FOREVER, &last_error));
        while (stats_of(run).frames < frames)
            usleep(30000);
    }
    assert_int_equal(stats_of(run).frames, 3);
    sg_run_destroy(&run);
}

static void a_live_source_drops_its_oldest_frames(void **state)
{
    SgGraph *graph;
    SgRun *run;
    const SgRunParams params = { .device = device_of(state), .in_flight = 1 };
    OK(sg_graph_load_string(&graph, CHAIN("type: blur-gray"), NULL, &last_error));
    OK(sg_run_create(&run, graph, &params, &last_error));
    OK(sg_run_bind(run, "in", &(SgBindParams){ .drop_oldest = true }, &last_error));
    OK(sg_run_bind(run, "out", NULL, &last_error));
    OK(sg_run_start(run, &last_error));
    uint8_t pixels[50], result = 0;
    atomic_int released = 0;
    for (int i = 0; i < 50; i++) {
        pixels[i] = (uint8_t)i;
        OK(push_counted(run, &pixels[i], 1, &released, 0));
    }
    OK(sg_run_finish(run, &last_error));
    const SgStats stats = stats_of(run);
    assert_in_range(stats.frames, 2, 3);
    assert_int_equal(stats.frames + stats.dropped, 50);
    assert_int_equal(released, 50);
    for (int i = 0; i < stats.frames; i++) {
        const int64_t frame = pull_gray(run, "out", &result);
        assert_int_equal(frame, result);
    }
    assert_int_equal(result, 49);
    sg_run_destroy(&run);
    sg_graph_destroy(&graph);
}

static void params_and_sizes_change_between_frames(void **state)
{
    SgRun *run = start_run(CHAIN("type: binarize"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    uint8_t ramp[200], mask[200];
    atomic_int released = 0;
    for (int i = 0; i < 200; i++)
        ramp[i] = (uint8_t)i;
    for (int frame = 0; frame < 60; frame++) {
        const int level = frame / 6 * 7, width = 100 + frame / 20 * 50;
        char text[8];
        snprintf(text, sizeof(text), "%d", level);
        if (frame % 6 == 0)
            OK(sg_run_set(run, "node.level", text, &last_error));
        OK(push_counted(run, ramp, width, &released, SG_FOREVER));
        pull_gray(run, "out", mask);
        for (int x = 0; x < width; x++)
            assert_int_equal(mask[x], x > level ? 255 : 0);
    }
    assert_int_equal(sg_run_set(run, "node.level", "256", &last_error), SG_ERROR_GRAPH);
    assert_int_equal(sg_run_set(run, "in.path", "x.png", &last_error), SG_ERROR_USAGE);
    sg_run_destroy(&run);
}

static void history_survives_a_new_param_but_not_a_new_size(void **state)
{
    SgRun *run = start_run(
        "nodes: {in: {type: source}, past: {type: history, in: in}, out: {type: sink, in: past},"
        "        other: {type: binarize, in: in}}",
        (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
    static const uint8_t expected[] = { 101, (uint8_t)(5 * 101 + 1), 101 };
    uint8_t pixels[2] = { 1, 1 }, result[2];
    atomic_int released = 0;
    for (int frame = 0; frame < 3; frame++) {
        OK(sg_run_set(run, "other.invert", frame % 2 ? "true" : "false", &last_error));
        OK(push_counted(run, pixels, frame < 2 ? 1 : 2, &released, SG_FOREVER));
        pull_gray(run, "out", result);
        assert_int_equal(result[0], expected[frame]);
    }
    sg_run_destroy(&run);
}

static void results_land_in_lent_memory(void **state)
{
    SgRun *run = start_run(CHAIN("type: binarize, level: 5"),
                           (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
    uint8_t pixels[] = { 1, 9, 9, 1 }, canvas[] = { 7, 7, 7, 7, 7, 7 };
    atomic_int released = 0;
    SgLoan lent = gray_loan(canvas, 2, 2);
    lent.view.stride[0] = 3;
    lent.release = count_release;
    lent.opaque = &released;
    const SgLoan frame = gray_loan(pixels, 2, 2);
    OK(sg_run_lend(run, "out", &lent, &last_error));
    OK(sg_run_push(run, "in", &frame, SG_FOREVER, &last_error));
    SgBuffer *buffer;
    SgView view;
    OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
    sg_run_destroy(&run);
    OK(sg_buffer_view_host(buffer, &view, &last_error));
    assert_ptr_equal(view.data[0], canvas);
    assert_memory_equal(canvas, ((uint8_t[]){ 0, 255, 7, 255, 0, 7 }), sizeof(canvas));
    assert_int_equal(released, 0);
    sg_buffer_unref(&buffer);
    assert_int_equal(released, 1);
}

static void a_failure_keeps_the_frames_before_it(void **state)
{
    SgRun *run =
        start_run(CHAIN("type: fail, at: 3"),
                  (SgRunParams){ .device = device_of(state), .in_flight = 4 }, BOUND("in", "out"));
    uint8_t pixel = 9, result;
    atomic_int released = 0;
    int taken = 0;
    while (taken < 8 && push_counted(run, &pixel, 1, &released, SG_FOREVER) == SG_OK)
        taken++;
    for (int frame = 0; frame < 3; frame++)
        assert_int_equal(pull_gray(run, "out", &result), frame);
    SgBuffer *buffer;
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error),
                     SG_ERROR_NODE);
    assert_error_has("\"node\": as asked");
    assert_int_equal(sg_run_finish(run, &last_error), SG_ERROR_NODE);
    sg_run_destroy(&run);
    assert_int_equal(released, taken);
}

static void two_runs_share_nothing(void **state)
{
    const SgRunParams params = { .device = device_of(state) };
    SgRun *runs[] = { start_run(CHAIN("type: blur-gray, size: 3"), params, BOUND("in", "out")),
                      start_run(CHAIN("type: blur-gray, size: 5"), params, BOUND("in", "out")) };
    static const uint8_t expected[2][4] = { { 128, 64, 0, 0 }, { 96, 64, 16, 0 } };
    uint8_t pixels[] = { 255, 0, 0, 0 }, result[4];
    atomic_int released = 0;
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 6; i++)
            OK(push_counted(runs[i % 2], pixels, 4, &released, SG_FOREVER));
        for (int i = 0; i < 6; i++) {
            pull_gray(runs[i % 2], "out", result);
            assert_memory_equal(result, expected[i % 2], 4);
        }
    }
    sg_run_destroy(&runs[0]);
    sg_run_destroy(&runs[1]);
}

static void a_view_counts_only_its_own_pixels(void **state)
{
    SgRun *run = start_run(CHAIN("type: histogram"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    for (int left = 1; left <= 5; left += 4) {
        uint8_t image[12][32];
        memset(image, 255, sizeof(image));
        for (int y = 1; y <= 10; y++)
            memset(&image[y][left], 0, 10);
        SgLoan loan = gray_loan(&image[1][left], 10, 10);
        loan.view.stride[0] = sizeof(*image);
        SgBuffer *buffer;
        SgView view;
        OK(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error));
        OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
        OK(sg_buffer_view_host(buffer, &view, &last_error));
        assert_memory_equal(view.data[0], ((uint32_t[256]){ 100 }), 1024);
        sg_buffer_unref(&buffer);
    }
    sg_run_destroy(&run);
}

static void every_format_turns_gray_at_any_stride(void **state)
{
    static const struct {
        SgFormat format;
        uint32_t flags;
        int pixel_bytes;
        uint8_t pixel[4], gray;
    } cases[] = {
        { SG_FORMAT_GRAY8, 0, 1, { 16 }, 16 },
        { SG_FORMAT_GRAY16, 0, 2, { 255, 130 }, 130 },
        { SG_FORMAT_RGB, 0, 3, { 255, 0, 0 }, 76 },
        { SG_FORMAT_BGR, 0, 3, { 255, 0, 0 }, 29 },
        { SG_FORMAT_RGBA, 0, 4, { 255, 0, 0, 9 }, 76 },
        { SG_FORMAT_BGRA, 0, 4, { 255, 0, 0, 9 }, 29 },
        { SG_FORMAT_ARGB, 0, 4, { 9, 255, 0, 0 }, 76 },
        { SG_FORMAT_ABGR, 0, 4, { 9, 255, 0, 0 }, 29 },
        { SG_FORMAT_NV12, 0, 1, { 235 }, 255 },
        { SG_FORMAT_NV12, SG_SHAPE_FULL_RANGE, 1, { 235 }, 235 },
        { SG_FORMAT_I420, 0, 1, { 16 }, 0 },
        { SG_FORMAT_YUY2, 0, 2, { 126, 3 }, 128 },
    };
    enum {
        WIDTH = 405,
        HEIGHT = 3
    };
    SgRun *run = start_run(CHAIN("type: blur-gray"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    for (size_t i = 0; i < COUNT(cases); i++) {
        static uint8_t planes[3][HEIGHT][4 * WIDTH + 6], gray[WIDTH * HEIGHT];
        random_fill(planes, sizeof(planes));
        for (int at = 0; at < WIDTH * HEIGHT; at++)
            memcpy(&planes[0][at / WIDTH][(ptrdiff_t)(at % WIDTH) * cases[i].pixel_bytes],
                   cases[i].pixel, (size_t)cases[i].pixel_bytes);
        const SgLoan loan = { sizeof(loan),
                              .view = { .shape = { cases[i].format, WIDTH, HEIGHT, cases[i].flags },
                                        .data = { planes[0][0], planes[1][0], planes[2][0] },
                                        .stride = { sizeof(planes[0][0]), 408, 204 } } };
        OK(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error));
        pull_gray(run, "out", gray);
        for (size_t at = 0; at < sizeof(gray); at++)
            assert_int_equal(gray[at], cases[i].gray);
    }
    sg_run_destroy(&run);
}

static void assert_file_holds(const char *path, const char *expected)
{
    char text[1024] = "";
    FILE *file = fopen(path, "r");
    assert_true(file && fread(text, 1, sizeof(text) - 1, file));
    assert_int_equal(fclose(file) | unlink(path), 0);
    assert_string_equal(text, expected);
}

static void tables_vary_in_length(void **state)
{
    char folder[] = "/tmp/sg-test-XXXXXX";
    const char *device = device_of(state);
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    SgRun *run = start_run(
        "nodes: {in: {type: source}, rows: {type: count, in: in},"
        "  j: {type: sink, in: rows, path: t.jsonl}, c: {type: sink, in: rows, path: t.csv}}",
        (SgRunParams){ .device = device }, BOUND("in"));
    uint8_t frames[3][5] = { { 2, 2, 2, 2, 2 }, { 0 }, { 0, 3 } };
    atomic_int released = 0;
    for (int i = 0; i < 3; i++)
        OK(push_counted(run, frames[i], 5, &released, SG_FOREVER));
    OK(sg_run_finish(run, &last_error));
    sg_run_destroy(&run);
    assert_file_holds("t.csv", "frame,sink,x,half,overflow\n0,c,0,1,true\n0,c,1,1,true\n0,c,2,1,"
                               "true\n0,c,3,1,true\n2,c,1,1.5,false\n");
    assert_file_holds(
        "t.jsonl",
        "{\"frame\":0,\"sink\":\"j\",\"rows\":[{\"x\":0,\"half\":1.0},{\"x\":1,\"half\":1.0},"
        "{\"x\":2,\"half\":1.0},{\"x\":3,\"half\":1.0}],\"overflow\":true}\n"
        "{\"frame\":1,\"sink\":\"j\",\"rows\":[],\"overflow\":false}\n"
        "{\"frame\":2,\"sink\":\"j\",\"rows\":[{\"x\":1,\"half\":1.5}],\"overflow\":false}\n");
    assert_int_equal(chdir("/") | rmdir(folder), 0);
}

static void wrong_calls_are_errors(void **state)
{
    (void)state;
    SgRun *run = start_run(CHAIN("type: blur-gray"), (SgRunParams){ .device = "cpu" }, BOUND("in"));
    uint8_t pixels[4];
    SgLoan loan = gray_loan(pixels, 2, 2);
    SgBuffer *buffer;
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, 0, &last_error), SG_ERROR_USAGE);
    assert_int_equal(sg_run_push(run, "inn", &loan, 0, &last_error), SG_ERROR_GRAPH);
    assert_error_has("did you mean \"in\"");
    assert_int_equal(sg_run_bind(run, "out", NULL, NULL), SG_ERROR_USAGE);
    loan.view.stride[0] = 1;
    assert_int_equal(sg_run_push(run, "in", &loan, 0, &last_error), SG_ERROR_USAGE);
    assert_error_has("stride");
    loan = gray_loan(pixels, 2, 2);
    loan.view.device.kind = SG_DEVICE_SIM;
    assert_int_equal(sg_run_push(run, "in", &loan, 0, &last_error), SG_ERROR_USAGE);
    assert_error_has("sim:0");
    assert_int_equal(sg_run_push(run, "in", &loan, 0, NULL), SG_ERROR_USAGE);
    OK(sg_run_finish(run, &last_error));
    sg_run_destroy(&run);
}

static void device_memory_is_out_of_the_hosts_reach(void **state)
{
    (void)state;
    SgRun *run = start_run(CHAIN("type: blur-gray"), (SgRunParams){ .device = "sim" }, BOUND("in"));
    SgBuffer *buffer;
    SgView view;
    OK(sg_run_allocate(run, &(SgShape){ SG_FORMAT_GRAY8, .width = 4, .height = 4 },
                       sg_run_device(run, NULL), &buffer, &last_error));
    sg_run_destroy(&run);
    assert_int_equal(sg_buffer_view_host(buffer, &view, &last_error), SG_ERROR_USAGE);
    assert_null(view.data[0]);
    OK(sg_buffer_view_device(buffer, &view, &last_error));
    const pid_t child = fork();
    if (!child) {
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        _exit(*(volatile uint8_t *)view.data[0] & 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    sg_buffer_unref(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(device_memory_is_out_of_the_hosts_reach),
        cmocka_unit_test(wrong_calls_are_errors),
        ON_EACH_DEVICE(queues_are_bounded_and_results_in_order),
        ON_EACH_DEVICE(sixteen_frames_can_be_pushed_ahead_on_any_machine),
        ON_EACH_DEVICE(frames_finish_with_no_caller_present),
        ON_EACH_DEVICE(a_live_source_drops_its_oldest_frames),
        ON_EACH_DEVICE(params_and_sizes_change_between_frames),
        ON_EACH_DEVICE(history_survives_a_new_param_but_not_a_new_size),
        ON_EACH_DEVICE(results_land_in_lent_memory),
        ON_EACH_DEVICE(a_failure_keeps_the_frames_before_it),
        ON_EACH_DEVICE(two_runs_share_nothing),
        ON_EACH_DEVICE(a_view_counts_only_its_own_pixels),
        ON_EACH_DEVICE(every_format_turns_gray_at_any_stride),
        ON_EACH_DEVICE(tables_vary_in_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
