/* Calls at awkward moments, and nodes that misbehave. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "core/device/cuda_archs.h"
#include "tests/support/graphs.h"

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };

static SgStatus give_seven(const SgJob *job)
{
    *(int32_t *)job->out[0]->data[0] = 7;
    return SG_OK;
}

static void a_fusion_never_replaces_the_programs_own_type(void **state)
{
    const SgPort bins = { .name = "bins", .formats = SG_FORMAT_BIT(SG_FORMAT_HISTOGRAM) };
    const SgPort level = { .name = "level", .formats = SG_FORMAT_BIT(SG_FORMAT_SCALAR) };
    const SgNodeType own = { TEST_FILTER(&bins, &level, give_seven), .name = "threshold" };
    SgRun *run = create_run(BINARIZE_GRAPH("threshold"), TYPES(&own),
                            (SgRunParams){ .device = device_of(state) }, BOUND("photo", "out"));
    OK(sg_run_set(run, "gray.size", "1", &last_error));
    OK(sg_run_start(run, &last_error));
    uint8_t pixels[] = { 7, 8, 100, 250 }, mask[4];
    OK(push_row(run, "photo", pixels, 4));
    pull_gray(run, "out", mask);
    assert_memory_equal(mask, ((uint8_t[]){ 0, 255, 255, 255 }), 4);
    sg_run_destroy(&run);
}

static void a_param_that_does_not_suit_the_frames_is_refused(void **state)
{
    SgRun *run = start_run(CHAIN("type: crop, width: 2"),
                           (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
    uint8_t pixels[] = { 1, 2, 3, 4 }, result[2];
    OK(push_row(run, "in", pixels, 4));
    pull_gray(run, "out", result);
    assert_int_equal(sg_run_set(run, "node.x", "3", &last_error), SG_ERROR_GRAPH);
    assert_error_has("does not fit in gray8 4x1");
    for (int x = 0; x <= 2; x += 2) {
        OK(push_row(run, "in", pixels, 4));
        pull_gray(run, "out", result);
        assert_memory_equal(result, pixels + x, 2);
        OK(sg_run_set(run, "node.x", "2", &last_error));
    }
    OK(sg_run_finish(run, &last_error));
    sg_run_destroy(&run);
}

static void a_param_has_to_suit_the_frames_that_wait_too(void **state)
{
    (void)state;
    SgRun *run =
        start_run("nodes: {a: {type: source}, b: {type: source},"
                  " node: {type: crop, in: a}, out: {type: sink, in: node}}",
                  (SgRunParams){ .device = "cpu", .in_flight = 3 }, BOUND("a", "b", "out"));
    uint8_t pixels[8] = { 0 };
    OK(push_row(run, "a", pixels, 8));
    OK(push_row(run, "b", pixels, 1));
    pull_gray(run, "out", pixels);
    OK(push_row(run, "a", pixels, 4));
    OK(push_row(run, "a", pixels, 8));
    assert_int_equal(sg_run_set(run, "node.x", "5", &last_error), SG_ERROR_GRAPH);
    OK(sg_run_set(run, "node.x", "3", &last_error));
    sg_run_destroy(&run);
}

static SgRun *start_dropping(const char *yaml, const char *device, const char *other_source)
{
    SgRun *run = create_run(yaml, NULL, (SgRunParams){ .device = device, .in_flight = 1 },
                            BOUND("out", other_source));
    OK(sg_run_bind(run, "in", &(SgBindParams){ .drop_oldest = true }, &last_error));
    OK(sg_run_start(run, &last_error));
    return run;
}

static void a_drain_returns_though_nobody_pulls(void **state)
{
    SgRun *run = start_dropping(CHAIN("type: blur-gray"), device_of(state), NULL);
    uint8_t pixel = 5;
    atomic_int released = 0;
    for (int i = 1; i <= 5; i++) {
        OK(push_counted(run, &pixel, 1, &released, 0));
        if (i < 5)
            OK(sg_run_drain(run, SG_FOREVER, &last_error));
        else
            OK(sg_run_finish(run, &last_error));
        assert_int_equal(released, i);
    }
    assert_int_equal(stats_of(run).frames, 3);
    assert_int_equal(stats_of(run).dropped, 2);
    sg_run_destroy(&run);
}

static void a_refused_finish_changes_nothing(void **state)
{
    (void)state;
    SgRun *run = create_run(CHAIN("type: blur-gray"), NULL, (SgRunParams){ .device = "cpu" },
                            BOUND("in", "out"));
    assert_int_equal(sg_run_finish(run, &last_error), SG_ERROR_USAGE);
    OK(sg_run_start(run, &last_error));
    uint8_t pixel = 5;
    OK(push_row(run, "in", &pixel, 1));
    assert_int_equal(pull_gray(run, "out", &pixel), 0);
    sg_run_destroy(&run);
}

static void a_refused_push_spares_the_waiting_frame(void **state)
{
    SgRun *run = start_dropping("nodes: {in: {type: source}, late: {type: source},"
                                " node: {type: blur-gray, in: in}, out: {type: sink, in: node}}",
                                device_of(state), "late");
    uint8_t pixel = 5, result;
    atomic_int released = 0;
    OK(push_counted(run, &pixel, 1, &released, 0));
    SgLoan elsewhere = gray_loan(&result, 1, 1);
    elsewhere.view.device = (SgDevice){ SG_DEVICE_SIM, 7 };
    assert_int_equal(sg_run_push(run, "in", &elsewhere, 0, &last_error), SG_ERROR_USAGE);
    assert_int_equal(released, 0);
    OK(push_row(run, "late", &pixel, 1));
    assert_int_equal(pull_gray(run, "out", &result), 0);
    assert_int_equal(result, 5);
    assert_int_equal(stats_of(run).dropped, 0);
    sg_run_destroy(&run);
}

static const char *failing_stage;

static SgStatus fail_in(const char *stage, SgError *error)
{
    if (!strcmp(stage, failing_stage))
        return SG_ERROR_NODE;
    /* What one call leaves behind must not be taken for the next one's message. */
    sg_error_set(error, SG_ERROR_GRAPH, "nothing is wrong");
    return SG_OK;
}

static SgStatus mute_open(SgNode *node, SgError *error)
{
    (void)node;
    return fail_in("open", error);
}

static SgStatus mute_close(SgNode *node, SgError *error)
{
    (void)node;
    return fail_in("close", error);
}

static SgStatus mute_configure(SgSetup *setup)
{
    return fail_in("configure", setup->error);
}

static SgStatus mute_prepare(SgPreparation *preparation)
{
    return fail_in("prepare", preparation->error);
}

static SgStatus mute_run(const SgJob *job)
{
    return fail_in("run", job->error);
}

static void a_failure_with_no_message_is_still_the_nodes_own(void **state)
{
    const SgNodeType mute = { TEST_FILTER(&gray, &gray, mute_run),
                              .name = "mute",
                              .open = mute_open,
                              .close = mute_close,
                              .configure = mute_configure,
                              .prepare = mute_prepare };
    static const char *const cases[][2] = { { "open", "cannot be opened" },
                                            { "configure", "cannot take its inputs" },
                                            { "prepare", "cannot be prepared" },
                                            { "run", "failed without saying why" },
                                            { "close", "cannot be closed" } };
    for (size_t i = 0; i < COUNT(cases); i++) {
        failing_stage = cases[i][0];
        SgRun *run = create_run(CHAIN("type: mute"), TYPES(&mute),
                                (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
        uint8_t pixel = 0;
        SgStatus status = sg_run_start(run, &last_error);
        status = status ? status : push_row(run, "in", &pixel, 1);
        status = status ? status : sg_run_finish(run, &last_error);
        assert_int_equal(status, SG_ERROR_NODE);
        assert_int_equal(last_error.status, SG_ERROR_NODE);
        assert_error_has("\"node\"");
        assert_error_has(cases[i][1]);
        sg_run_destroy(&run);
    }
}

static sem_t camera_waits, frame_taken;

static SgStatus next_when_told(SgNode *node, SgArrival *arrival, SgError *error)
{
    (void)error;
    static uint8_t pixel = 100;
    if ((*(int *)node->state)++ == 3)
        return SG_END;
    sem_post(&camera_waits);
    sem_wait(&frame_taken);
    arrival->loan = gray_loan(&pixel, 1, 1);
    return SG_OK;
}

static void a_change_reaches_the_frame_that_a_camera_is_about_to_give(void **state)
{
    const SgNodeType camera = { TEST_SOURCE(&gray, next_when_told), .name = "camera",
                                .state_size = sizeof(int) };
    sem_init(&camera_waits, 0, 0);
    sem_init(&frame_taken, 0, 0);
    SgRun *run = create_run("nodes: {in: {type: camera}, mask: {type: binarize, in: in},"
                            " past: {type: delay, in: mask}, out: {type: sink, in: mask},"
                            " before: {type: sink, in: past}}",
                            TYPES(&camera), (SgRunParams){ .device = device_of(state) },
                            BOUND("out", "before"));
    OK(sg_run_start(run, &last_error));
    static const uint8_t masks[] = { 0, 255, 0 }, befores[] = { 0, 0, 0 };
    for (int frame = 0; frame < 3; frame++) {
        uint8_t mask, before;
        sem_wait(&camera_waits);
        OK(sg_run_set(run, "mask.level", frame == 1 ? "50" : "150", &last_error));
        if (frame == 2)
            sg_run_forget(run);
        sem_post(&frame_taken);
        pull_gray(run, "out", &mask);
        pull_gray(run, "before", &before);
        assert_int_equal(mask, masks[frame]);
        assert_int_equal(before, befores[frame]);
    }
    sg_run_destroy(&run);
}

static void an_abort_fails_the_run_after_the_frames_that_have_started(void **state)
{
    SgRun *run = start_run(CHAIN("type: blur-gray"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    uint8_t pixel = 5;
    OK(push_row(run, "in", &pixel, 1));
    sg_run_abort(run, &(SgError){ SG_ERROR_FILE, "the disc was taken out" });
    assert_int_equal(push_row(run, "in", &pixel, 1), SG_ERROR_FILE);
    assert_int_equal(pull_gray(run, "out", &pixel), 0);
    assert_int_equal(sg_run_finish(run, &last_error), SG_ERROR_FILE);
    assert_error_has("the disc was taken out");
    sg_run_destroy(&run);
}

static void a_gpu_that_is_too_old_is_named(void **state)
{
    (void)state;
    static const int built[] = { 86, 75, 90 };
    static const int usable[] = { 75, 86, 87, 90, 120 }, unusable[] = { 53, 61, 72, 80 };
    for (size_t i = 0; i < COUNT(usable); i++)
        OK(sg_cuda_check_sm(usable[i], built, 3, &last_error));
    for (size_t i = 0; i < COUNT(unusable); i++)
        assert_int_equal(sg_cuda_check_sm(unusable[i], built, 3, &last_error), SG_ERROR_DEVICE);
    assert_error_has("-Dsm=80");
}

static void no_message_holds_a_urls_password(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "rtsp://me:secret@cam/1: lost", "rtsp://me:*@cam/1: lost" },
        { "a=\"http://me:p@s/s:@cam\" ftp://:x@b", "a=\"http://me:*@cam\" ftp://:*@b" },
        { "rtsp://cam:554/1: ask me@home", "rtsp://cam:554/1: ask me@home" },
        /* This could be the user "cam", with a password that was not escaped. */
        { "rtsp://cam:554/1 or me@home", "rtsp://cam:*@home" },
        { "rtsp://me@cam:554/1", "rtsp://me@cam:554/1" },
        { "rtsp://[fe80::a]:554 rtsp://cam: me@home", "rtsp://[fe80::a]:554 rtsp://cam: me@home" },
        { "rtsp://me:two words!@cam/1", "rtsp://me:*@cam/1" },
        { "rtsp://me:cut-of", "rtsp://me:*" },
        { "http://cam/?PWD=a&b=1&pass=c: lost", "http://cam/?PWD=*: lost" },
        { "src user-pw = 'a b' bypass=1 token=", "src user-pw = * bypass=* token=" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        sg_error_set(&last_error, SG_ERROR_FILE, "%s", cases[i][0]);
        assert_string_equal(last_error.message, cases[i][1]);
    }
}

static void a_table_with_more_rows_than_room_is_refused(void **state)
{
    static const SgColumn column = { .name = "area", .type = SG_COLUMN_INT32 };
    static const SgRowType row = { .columns = &column, .n_columns = 1, .bytes = 4 };
    struct {
        SgTableHeader header;
        int32_t areas[4];
    } table = { { 1 << 20, 1 << 20 } };
    const SgLoan loan = { .view = { .shape = { SG_FORMAT_TABLE, .height = 4, .row = &row },
                                    .data = { (uint8_t *)&table } } };
    SgRun *run = start_run(CHAIN("type: filter, where: area == 0"),
                           (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
    assert_int_equal(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error), SG_ERROR_USAGE);
    assert_error_has("1048576");
    table.header = (SgTableHeader){ 4, 4 };
    OK(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error));
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    sg_run_destroy(&run);
}

static void a_sink_with_margins_cannot_be_bound(void **state)
{
    (void)state;
    SgRun *run = create_run("nodes: {in: {type: source}, level: {type: expr, in: in, value: '1'},"
                            " out: {type: sink, in: {value: in, when: level}, after: 2}}",
                            NULL, (SgRunParams){ .device = "cpu" }, BOUND("in"));
    assert_true(sg_run_bind(run, "out", NULL, &last_error) < 0);
    assert_error_has("after");
    sg_run_destroy(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_fusion_never_replaces_the_programs_own_type),
        ON_EACH_DEVICE(a_param_that_does_not_suit_the_frames_is_refused),
        cmocka_unit_test(a_param_has_to_suit_the_frames_that_wait_too),
        ON_EACH_DEVICE(a_drain_returns_though_nobody_pulls),
        cmocka_unit_test(a_refused_finish_changes_nothing),
        ON_EACH_DEVICE(a_refused_push_spares_the_waiting_frame),
        ON_EACH_DEVICE(a_failure_with_no_message_is_still_the_nodes_own),
        ON_EACH_DEVICE(a_change_reaches_the_frame_that_a_camera_is_about_to_give),
        ON_EACH_DEVICE(an_abort_fails_the_run_after_the_frames_that_have_started),
        cmocka_unit_test(a_gpu_that_is_too_old_is_named),
        cmocka_unit_test(no_message_holds_a_urls_password),
        ON_EACH_DEVICE(a_table_with_more_rows_than_room_is_refused),
        cmocka_unit_test(a_sink_with_margins_cannot_be_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
