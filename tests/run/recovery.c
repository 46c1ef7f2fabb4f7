/* Live parts that fail and come back, and sinks that block. */
#include <unistd.h>

#include "tests/support/graphs.h"

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };

/* What the test types do, and what has happened to them. */
static struct Scene {
    atomic_int opened, closed, opens_to_refuse;
    atomic_int fail_after; /* frames of an opening, or -1 */
    atomic_int failures_left;
    bool opens_once, is_final;
    atomic_bool is_blocked;
    atomic_int blocked_calls, written, wrong;
    atomic_int notices[SG_NOTICE_FAILED + 1];
} scene;

static void reset(void)
{
    scene = (struct Scene){ .fail_after = -1 };
}

static void count_notice(void *opaque, SgNotice notice, const char *message)
{
    (void)opaque, (void)message;
    scene.notices[notice]++;
}

#define WAIT_FOR(condition)                             \
    for (int waited_ms = 0; !(condition); usleep(1000)) \
        if (++waited_ms > 60000)                        \
    fail_msg("a minute has passed without %s", #condition)

static SgStatus open_camera(SgNode *node, SgError *error)
{
    (void)error;
    node->live = true;
    return SG_OK;
}

/* Each frame is all the low byte of its number within the opening. */
static SgStatus give_frame(SgNode *node, SgArrival *arrival, SgError *error)
{
    (void)error;
    usleep(2000);
    arrival->loan.view.shape = (SgShape){ SG_FORMAT_GRAY8, .width = 4, .height = 1 };
    arrival->cookie[0] = (*(uint64_t *)node->state)++;
    return SG_OK;
}

static SgStatus fill_frame(const SgJob *job)
{
    memset(job->out[0]->data[0], (uint8_t)job->cookie[0], 4);
    return SG_OK;
}

static const SgNodeType camera = { .abi = SG_NODE_ABI,
                                   .name = "camera",
                                   .outputs = &gray,
                                   .n_outputs = 1,
                                   .state_size = sizeof(uint64_t),
                                   .open = open_camera,
                                   .next = give_frame,
                                   .run_cpu = fill_frame };

static SgStatus open_frail(SgNode *node, SgError *error)
{
    node->opens_once = scene.opens_once;
    if (!scene.opened++ || !scene.opens_to_refuse)
        return SG_OK;
    scene.opens_to_refuse--;
    return sg_error_set(error, SG_ERROR_FILE, "not yet");
}

static SgStatus close_frail(SgNode *node, SgError *error)
{
    (void)node, (void)error;
    scene.closed++;
    return SG_OK;
}

static SgStatus run_frail(const SgJob *job)
{
    int *seen = job->state;
    if ((*seen)++ == scene.fail_after && scene.failures_left) {
        scene.failures_left--;
        sg_error_set(job->error, SG_ERROR_FILE, "the disk is full");
        job->error->is_final = scene.is_final;
        return SG_ERROR_FILE;
    }
    if (job->out[0])
        memcpy(job->out[0]->data[0], job->in[0]->data[0], 4);
    return SG_OK;
}

#define FRAIL                                                                     \
    .abi = SG_NODE_ABI, .inputs = &gray, .n_inputs = 1, .flags = SG_NODE_ORDERED, \
    .state_size = sizeof(int), .open = open_frail, .close = close_frail, .run_cpu = run_frail
static const SgNodeType frail = { FRAIL, .name = "frail", .outputs = &gray, .n_outputs = 1 };
static const SgNodeType frail_sink = { FRAIL, .name = "frail-sink" };

static SgStatus wait_and_write(const SgJob *job)
{
    scene.blocked_calls += scene.is_blocked;
    while (scene.is_blocked)
        usleep(1000);
    scene.wrong += job->in[0]->data[0][3] != (uint8_t)job->frame;
    scene.written++;
    return SG_OK;
}

static const SgNodeType slow_sink = { .abi = SG_NODE_ABI,
                                      .name = "slow-sink",
                                      .inputs = &gray,
                                      .n_inputs = 1,
                                      .run_cpu = wait_and_write };

static SgRun *start(const char *yaml, SgRunParams params, const char *const *bound)
{
    params.on_notice = count_notice;
    SgRun *run = create_run(yaml, TYPES(&camera, &frail, &frail_sink, &slow_sink), params, bound);
    OK(sg_run_start(run, &last_error));
    return run;
}

#define FRAIL_CHAIN                                                                          \
    "nodes: {in: {type: camera}, soft: {type: blur, in: in}, weak: {type: frail, in: soft}," \
    " late: {type: delay, in: weak}, out: {type: sink, in: late}}"
#define FRAIL_SINK "nodes: {in: {type: camera}, weak: {type: frail-sink, in: in}}"

static void a_failed_part_starts_afresh_and_numbers_on(void **state)
{
    reset();
    scene.fail_after = 5;
    scene.failures_left = scene.opens_to_refuse = 2;
    SgRun *run = start(FRAIL_CHAIN, (SgRunParams){ .device = device_of(state) }, BOUND("out"));
    int64_t earlier = -1;
    for (int i = 0; i < 20; i++) {
        uint8_t pixels[4];
        const int64_t frame = pull_gray(run, "out", pixels);
        const int nth = i < 10 ? i % 5 : i - 10;
        assert_true(nth ? frame == earlier + 1 : frame > earlier);
        /* The delay has forgotten the last opening's frames. */
        assert_int_equal(pixels[0], nth ? nth - 1 : 0);
        earlier = frame;
    }
    while (!scene.notices[SG_NOTICE_BACK])
        pull_gray(run, "out", (uint8_t[4]){ 0 });
    OK(sg_run_finish(run, &last_error));
    assert_true(scene.opened == 5 && scene.closed == 5);
    assert_true(scene.notices[SG_NOTICE_LOST] == 1 && !scene.notices[SG_NOTICE_FAILED]);
    assert_true(stats_of(run).losses == 1 && stats_of(run).seconds_lost > 1);
    sg_run_destroy(&run);
}

static void some_failures_end_the_part(void **state)
{
    (void)state;
    for (int kind = 0; kind < 6; kind++) {
        reset();
        scene.failures_left = 1;
        scene.fail_after = kind % 3 ? 3 : 0;
        scene.opens_once = kind % 3 == 1;
        scene.is_final = kind % 3 == 2;
        SgRun *run =
            start(kind < 3 ? FRAIL_SINK : FRAIL_CHAIN, (SgRunParams){ .device = "cpu" }, NULL);
        assert_int_equal(sg_run_drain(run, SG_FOREVER, &last_error), SG_ERROR_FILE);
        assert_error_has("node \"weak\": the disk is full");
        assert_int_equal(sg_run_finish(run, NULL), SG_ERROR_FILE);
        assert_true(scene.opened == 1 && scene.closed == 1);
        assert_int_equal(stats_of(run).frames > 0, kind % 3 > 0);
        sg_run_destroy(&run);
    }
}

static void a_part_that_never_worked_is_tried_while_others_run(void **state)
{
    (void)state;
    reset();
    scene.fail_after = 0;
    scene.failures_left = 2;
    SgRun *run =
        start("nodes: {a: {type: camera}, weak: {type: frail-sink, in: a}, b: {type: camera}}",
              (SgRunParams){ .device = "cpu" }, NULL);
    WAIT_FOR(scene.notices[SG_NOTICE_BACK]);
    OK(sg_run_finish(run, &last_error));
    assert_int_equal(scene.opened, 3);
    sg_run_destroy(&run);
}

/* Whatever the program calls, and whenever it ends the run, each opening is closed. */
static void a_part_that_keeps_failing_can_be_used_and_ended(void **state)
{
    FILE *nowhere = fopen("/dev/null", "w");
    for (int round = 0; round < 6; round++) {
        reset();
        scene.fail_after = 2;
        scene.failures_left = 1000;
        SgRun *run = start(round % 2 ? FRAIL_CHAIN : FRAIL_SINK,
                           (SgRunParams){ .device = device_of(state) }, NULL);
        for (int i = 0; scene.closed < 2 + round / 4; i++) {
            if (round % 2)
                OK(sg_run_set(run, "soft.size", i % 2 ? "3" : "5", &last_error));
            sg_run_write_plan(run, SG_PLAN_JSON, nowhere, NULL);
            OK(sg_run_write_stats(run, nowhere, &last_error));
            assert_int_equal(sg_run_drain(run, 1, NULL), SG_AGAIN);
        }
        if (round % 3 == 1)
            sg_run_abort(run, &(SgError){ SG_ERROR_NODE, "enough" });
        if (round % 3)
            assert_int_equal(sg_run_finish(run, NULL) != SG_OK, round % 3 == 1);
        sg_run_destroy(&run);
        assert_int_equal(scene.opened, scene.closed);
    }
    fclose(nowhere);
}

static void a_blocked_sink_drops_frames_and_spares_the_others(void **state)
{
    reset();
    scene.is_blocked = true;
    SgRun *run = start("nodes: {in: {type: camera}, soft: {type: blur, in: in},"
                       " stuck: {type: slow-sink, in: soft}, out: {type: sink, in: soft}}",
                       (SgRunParams){ .device = device_of(state), .threads = 1 }, BOUND("out"));
    for (int64_t frame = 0; stats_of(run).dropped_by_sinks < 10; frame++)
        assert_int_equal(pull_gray(run, "out", (uint8_t[4]){ 0 }), frame);
    assert_int_equal(scene.notices[SG_NOTICE_WARNING], 1);
    scene.is_blocked = false;
    OK(sg_run_finish(run, &last_error));
    const SgStats stats = stats_of(run);
    assert_int_equal(scene.written + stats.dropped_by_sinks, stats.frames);
    assert_true(stats.dropped == stats.dropped_by_sinks && scene.written > 16 && !scene.wrong);
    assert_int_equal(scene.notices[SG_NOTICE_WARNING], 2);
    sg_run_destroy(&run);
}

static void a_blocked_sink_does_not_keep_its_part_from_coming_back(void **state)
{
    (void)state;
    reset();
    scene.is_blocked = true;
    scene.fail_after = 5;
    scene.failures_left = 2;
    SgRun *run = start("nodes: {in: {type: camera}, stuck: {type: slow-sink, in: in}, weak: {type: "
                       "frail-sink, in: in}}",
                       (SgRunParams){ .device = "cpu" }, NULL);
    WAIT_FOR(scene.notices[SG_NOTICE_BACK]);
    scene.is_blocked = false;
    OK(sg_run_finish(run, &last_error));
    assert_true(scene.opened == 3 && scene.closed == 3 && scene.written > 16);
    sg_run_destroy(&run);
}

static void a_blocked_batch_loses_nothing_and_spares_other_runs(void **state)
{
    (void)state;
    reset();
    SgExecutor *executor;
    OK(sg_executor_create(&executor, 2, &last_error));
    const SgRunParams params = { .device = "cpu", .in_flight = 8, .executor = executor };
    scene.is_blocked = true;
    SgRun *stuck =
        start("nodes: {in: {type: source}, out: {type: slow-sink, in: in}}", params, BOUND("in"));
    uint8_t rows[8][4];
    for (int i = 0; i < 8; i++)
        OK(push_row(stuck, "in", memset(rows[i], i, 4), 4));
    WAIT_FOR(scene.blocked_calls == 2);

    SgRun *other = start(CHAIN("type: blur"), params, BOUND("in", "out"));
    for (int i = 0; i < 20; i++) {
        OK(push_row(other, "in", rows[0], 4));
        assert_int_equal(pull_gray(other, "out", (uint8_t[4]){ 0 }), i);
    }
    sg_run_destroy(&other);
    scene.is_blocked = false;
    OK(sg_run_finish(stuck, &last_error));
    assert_true(scene.written == 8 && !scene.wrong && !stats_of(stuck).dropped);
    sg_run_destroy(&stuck);
    sg_executor_destroy(&executor);
}

static void giving_up_closes_the_sinks_that_are_not_stuck(void **state)
{
    (void)state;
    for (int live = 0; live < 2; live++) {
        reset();
        scene.is_blocked = true;
        SgRun *run = create_run("nodes: {in: {type: source}, a: {type: slow-sink, in: in}, b: "
                                "{type: frail-sink, in: in}}",
                                TYPES(&slow_sink, &frail_sink),
                                (SgRunParams){ .device = "cpu", .on_notice = count_notice }, NULL);
        OK(sg_run_bind(run, "in", &(SgBindParams){ .flags = live ? SG_BIND_LIVE : 0 },
                       &last_error));
        OK(sg_run_start(run, &last_error));
        uint8_t row[4] = { 0 };
        OK(push_row(run, "in", row, 4));
        WAIT_FOR(scene.blocked_calls);
        sg_run_stop(run);
        assert_int_equal(sg_run_drain(run, 500, NULL), SG_AGAIN);
        OK(sg_run_give_up(run, &last_error));
        assert_true(scene.closed == 1 && scene.notices[SG_NOTICE_WARNING] == 1);
        assert_int_equal(stats_of(run).cut_short, !live);
        scene.is_blocked = false;
        sg_run_destroy(&run);
        assert_int_equal(scene.closed, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_failed_part_starts_afresh_and_numbers_on),
        cmocka_unit_test(some_failures_end_the_part),
        cmocka_unit_test(a_part_that_never_worked_is_tried_while_others_run),
        ON_EACH_DEVICE(a_part_that_keeps_failing_can_be_used_and_ended),
        ON_EACH_DEVICE(a_blocked_sink_drops_frames_and_spares_the_others),
        cmocka_unit_test(a_blocked_sink_does_not_keep_its_part_from_coming_back),
        cmocka_unit_test(a_blocked_batch_loses_nothing_and_spares_other_runs),
        cmocka_unit_test(giving_up_closes_the_sinks_that_are_not_stuck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
