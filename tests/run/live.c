/* Time, pairing, and parts that run on their own, with sources that follow a script. */
#include <math.h>
#include <unistd.h>

#include "tests/support/graphs.h"

static const double EPOCH = 1.7e9;

/* Frame n is one pixel of the value n, and is taken at start + n / rate. No real time passes. */
typedef struct Script {
    double rate, start;
    int frames;
    bool live, says_rate;
    int drop;    /* before each frame but the first */
    int lost_at; /* the frame before which it is away for 10 s, and its clock starts over */
    int fails_at;
    int stalls_at;
} Script;

#define SCRIPTED(key, kind, field, value)                                          \
    {                                                                              \
        .name = (key), .type = SG_PARAM_##kind, .offset = offsetof(Script, field), \
        .initial = (value)                                                         \
    }

static const SgParam script_params[] = {
    SCRIPTED("rate", FLOAT, rate, "10"),
    SCRIPTED("start", FLOAT, start, "0"),
    SCRIPTED("frames", INT, frames, "100"),
    SCRIPTED("live", BOOL, live, "true"),
    SCRIPTED("says-rate", BOOL, says_rate, "true"),
    SCRIPTED("drop", INT, drop, "0"),
    SCRIPTED("lost-at", INT, lost_at, "1000"),
    SCRIPTED("fails-at", INT, fails_at, "1000"),
    SCRIPTED("stalls-at", INT, stalls_at, "1000"),
};

static uint8_t ramp[256];
static atomic_int closed_well, closed_failed;

static SgStatus open_script(SgNode *node, SgError *error)
{
    (void)error;
    node->live = ((const Script *)node->params)->live;
    node->stored = !node->live;
    node->opens_once = true;
    return SG_OK;
}

static SgStatus close_script(SgNode *node, SgError *error)
{
    (void)error;
    ++*(node->run_failed ? &closed_failed : &closed_well);
    return SG_OK;
}

static SgStatus follow_script(SgNode *node, SgArrival *arrival, SgError *error)
{
    const Script *script = node->params;
    int *next = node->state;
    if (*next == script->stalls_at) {
        usleep(1000);
        return SG_AGAIN;
    }
    if (*next == script->fails_at)
        return sg_error_set(error, SG_ERROR_FILE, "unplugged");
    if (*next == script->lost_at) {
        sg_node_report(node, SG_NOTICE_LOST, 1, "lost rtsp://me:secret@%s", node->name);
        usleep(20000);
        sg_node_report(node, SG_NOTICE_BACK, 1, "back");
    }
    arrival->dropped = *next ? script->drop : 0;
    const int frame = *next + (int)arrival->dropped;
    if (frame >= script->frames)
        return SG_END;
    *next = frame + 1;
    const bool after_loss = frame >= script->lost_at;
    arrival->loan = gray_loan(&ramp[frame], 1, 1);
    arrival->frame_rate = script->says_rate ? script->rate : 0;
    arrival->has_time = true;
    arrival->time = frame / script->rate + (after_loss ? 900 : 500);
    arrival->utc = EPOCH + script->start + frame / script->rate + 10 * after_loss;
    return SG_OK;
}

static char notices[1000];

static void note(void *opaque, SgNotice notice, const char *message)
{
    (void)opaque;
    snprintf(strchr(notices, 0), 200, "%d %s\n", notice, message);
}

static SgRun *start_scripts(const char *a, const char *b, bool joined)
{
    static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };
    static const SgNodeType script = { TEST_SOURCE(&gray, follow_script),
                                       .name = "script",
                                       .params = script_params,
                                       .n_params = COUNT(script_params),
                                       .params_size = sizeof(Script),
                                       .state_size = sizeof(int),
                                       .open = open_script,
                                       .close = close_script };
    char yaml[500];
    snprintf(yaml, sizeof(yaml),
             "nodes: {a: {type: script, %s}, b: {type: script, %s}, %s"
             " from-a: {type: sink, in: a}, from-b: {type: sink, in: b}}",
             a, b, joined ? "both: {type: mix, in: {a: a, b: b}}," : "");
    notices[0] = '\0';
    closed_well = closed_failed = 0;
    SgRun *run =
        create_run(yaml, TYPES(&script), (SgRunParams){ .device = "cpu", .on_notice = note },
                   BOUND("from-a", "from-b"));
    OK(sg_run_start(run, &last_error));
    return run;
}

typedef struct Taken {
    int value;
    int64_t frame;
    SgTiming timing;
} Taken;

static SgStatus take(SgRun *run, const char *sink, Taken *taken)
{
    SgBuffer *buffer;
    SgView view;
    SG_TRY(sg_run_pull(run, sink, &buffer, &taken->frame, SG_FOREVER, &last_error));
    OK(sg_buffer_view_host(buffer, &view, &last_error));
    taken->value = view.data[0][0];
    assert_true(sg_buffer_timing(buffer, &taken->timing));
    sg_buffer_unref(&buffer);
    return SG_OK;
}

static void assert_near(double got, double expected, double within)
{
    if (fabs(got - expected) > within)
        fail_msg("%f is not within %g of %f", got, within, expected);
}

static void joined_cameras_pair_by_nearest_time(void **state)
{
    (void)state;
    static const char *const fast[] = { "rate: 30, frames: 120, start: -0.49",
                                        "rate: 30, frames: 120, start: -0.49, says-rate: false" };
    for (size_t i = 0; i < COUNT(fast); i++) {
        SgRun *run = start_scripts(fast[i], "rate: 10, frames: 30", true);
        Taken a, b;
        for (int frame = 0; frame < 30; frame++) {
            OK(take(run, "from-a", &a));
            OK(take(run, "from-b", &b));
            assert_int_equal(b.value, frame);
            assert_int_equal(a.value, 15 + 3 * frame);
            assert_near(a.timing.utc, b.timing.utc, 1.0 / 60);
            assert_near(b.timing.time, frame / 10.0, 1e-6);
        }
        assert_int_equal(take(run, "from-a", &a), SG_END);
        assert_int_equal(stats_of(run).dropped, 15 + 2 * 29);
        sg_run_destroy(&run);
    }
}

static void stored_sources_stay_in_step_when_one_drops(void **state)
{
    (void)state;
    SgRun *run = start_scripts("live: false, drop: 8", "live: false", false);
    Taken a, b;
    for (int frame = 0; frame < 100; frame += 9) {
        OK(take(run, "from-a", &a));
        OK(take(run, "from-b", &b));
        assert_true(a.value == frame && b.value == frame && a.frame == frame);
        assert_near(b.timing.time, frame / 10.0, 1e-6);
        assert_true(b.timing.utc == 0);
    }
    assert_int_equal(take(run, "from-a", &a), SG_END);
    assert_int_equal(stats_of(run).frames + stats_of(run).dropped, 100);
    sg_run_destroy(&run);
}

static void time_goes_on_through_a_loss(void **state)
{
    (void)state;
    SgRun *run = start_scripts("lost-at: 3, frames: 6", "frames: 1", false);
    Taken a;
    for (int frame = 0; frame < 6; frame++) {
        OK(take(run, "from-a", &a));
        assert_int_equal(a.frame, frame);
        assert_near(a.timing.time, frame / 10.0 + (frame < 3 ? 0 : 10), 1e-5);
    }
    OK(sg_run_finish(run, &last_error));
    assert_string_equal(notices, "2 node \"a\": lost rtsp://me:*@a\n3 node \"a\": back\n");
    assert_true(stats_of(run).losses == 1 && stats_of(run).seconds_lost >= 0.02);
    sg_run_destroy(&run);
}

static void a_stalled_camera_holds_up_no_other(void **state)
{
    (void)state;
    SgRun *run = start_scripts("stalls-at: 2", "frames: 200", false);
    Taken b;
    for (int frame = 0; frame < 200; frame++) {
        OK(take(run, "from-b", &b));
        assert_int_equal(b.value, frame);
    }
    assert_int_equal(take(run, "from-b", &b), SG_END);
    assert_int_equal(sg_run_drain(run, 1, &last_error), SG_AGAIN);
    OK(sg_run_finish(run, &last_error));
    assert_int_equal(closed_well, 2);
    sg_run_destroy(&run);
}

static void a_failed_part_is_closed_and_told_while_the_other_goes_on(void **state)
{
    (void)state;
    SgRun *run = start_scripts("fails-at: 2", "frames: 200", false);
    Taken taken;
    while (!closed_failed)
        usleep(1000);
    for (int frame = 0; frame < 200; frame++)
        OK(take(run, "from-b", &taken));
    for (int frame = 0; frame < 3; frame++)
        assert_int_equal(take(run, "from-a", &taken), frame < 2 ? SG_OK : SG_ERROR_FILE);
    assert_int_equal(take(run, "from-b", &taken), SG_END);
    assert_int_equal(sg_run_finish(run, &last_error), SG_ERROR_FILE);
    assert_error_has("node \"a\": unplugged");
    assert_true(closed_failed == 1 && closed_well == 1);
    assert_string_equal(notices, "6 node \"a\": unplugged\n");
    sg_run_destroy(&run);
}

static void a_joined_camera_is_still_read_while_its_partner_is_away(void **state)
{
    (void)state;
    SgRun *run = start_scripts("stalls-at: 0", "fails-at: 50", true);
    assert_int_equal(sg_run_drain(run, SG_FOREVER, &last_error), SG_ERROR_FILE);
    assert_int_equal(stats_of(run).dropped, 49);
    sg_run_destroy(&run);
}

static void the_plan_shows_each_part(void **state)
{
    (void)state;
    SgRun *run = start_scripts("frames: 1", "frames: 1", false);
    char plan[4000];
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    FILE *text = fmemopen(plan, sizeof(plan), "w");
    OK(sg_run_write_plan(run, SG_PLAN_TEXT, text, &last_error));
    OK(sg_run_write_plan(run, SG_PLAN_JSON, text, &last_error));
    fclose(text);
    const char *second = strstr(plan, "part 2 of 2");
    assert_true(second && strstr(plan, "from-a") < second && strstr(plan, "from-b") > second);
    assert_non_null(strstr(second, "\"part\": 2"));
    sg_run_destroy(&run);
}

int main(void)
{
    for (int i = 0; i < 256; i++)
        ramp[i] = (uint8_t)i;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joined_cameras_pair_by_nearest_time),
        cmocka_unit_test(stored_sources_stay_in_step_when_one_drops),
        cmocka_unit_test(time_goes_on_through_a_loss),
        cmocka_unit_test(a_stalled_camera_holds_up_no_other),
        cmocka_unit_test(a_failed_part_is_closed_and_told_while_the_other_goes_on),
        cmocka_unit_test(a_joined_camera_is_still_read_while_its_partner_is_away),
        cmocka_unit_test(the_plan_shows_each_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
