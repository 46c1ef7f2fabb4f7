/* A bound sink whose `when` holds frames back. */
#include "tests/support/graphs.h"

static const SgColumn columns[] = { { "other", SG_COLUMN_INT32, 0 },
                                    { "value", SG_COLUMN_DOUBLE, 8 } };
static const SgRowType row = { columns, SG_COUNT(columns), 16 };
static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) },
                    record = { .name = "record", .formats = SG_FORMAT_BIT(SG_FORMAT_RECORD) };

static SgStatus configure_odd(SgSetup *setup)
{
    setup->out[0].row = &row;
    return SG_OK;
}

/* Its value is 0.25 if the first pixel is odd, and otherwise 0. */
static SgStatus run_odd(const SgJob *job)
{
    const struct {
        int64_t other;
        double value;
    } result = { 1, job->in[0]->data[0][0] % 2 * 0.25 };
    memcpy(job->out[0]->data[0], &result, sizeof(result));
    return SG_OK;
}

static const SgNodeType odd = { TEST_FILTER(&gray, &record, run_odd), .name = "odd",
                                .configure = configure_odd };

static SgRun *start(void **state, SgBindParams sink)
{
    SgRun *run = create_run(
        "nodes: {in: {type: source}, odd: {type: odd, in: in}, gray: {type: blur-gray, "
        "in: in, size: 1}, out: {type: sink, in: {value: gray, when: odd}}}",
        TYPES(&odd), (SgRunParams){ .device = device_of(state), .in_flight = 2 }, BOUND("in"));
    OK(sg_run_bind(run, "out", &sink, &last_error));
    OK(sg_run_start(run, &last_error));
    return run;
}

static void held_frames_leave_nothing_to_pull(void **state)
{
    static uint8_t even = 2, pixels[] = { 1, 2, 3 };
    SgRun *run = start(state, (SgBindParams){ 0 });
    SgBuffer *buffer;
    /* This is far more than may wait to be pulled. */
    for (int i = 0; i < 40; i++)
        OK(push_row(run, "in", &even, 1));
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, 0, &last_error), SG_AGAIN);
    for (int i = 0; i < 3; i++)
        OK(push_row(run, "in", &pixels[i], 1));
    OK(sg_run_finish(run, &last_error));
    for (int i = 0; i < 3; i += 2) {
        uint8_t result;
        assert_int_equal(pull_gray(run, "out", &result), 40 + i);
        assert_int_equal(result, pixels[i]);
    }
    assert_int_equal(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error), SG_END);
    assert_int_equal(stats_of(run).frames, 43);
    sg_run_destroy(&run);
}

static void a_program_can_be_told_of_them_on_any_device(void **state)
{
    const SgDeviceKind kind = !strcmp(device_of(state), "cuda")  ? SG_DEVICE_CUDA
                              : !strcmp(device_of(state), "sim") ? SG_DEVICE_SIM
                                                                 : SG_DEVICE_CPU;
    SgRun *run =
        start(state, (SgBindParams){ .device.kind = kind, .flags = SG_BIND_TELL_HELD_BACK });
    for (uint8_t pixel = 0; pixel < 20; pixel++) {
        SgBuffer *buffer;
        int64_t frame;
        OK(push_row(run, "in", &pixel, 1));
        assert_int_equal(sg_run_pull(run, "out", &buffer, &frame, SG_FOREVER, &last_error),
                         pixel % 2 ? SG_OK : SG_SKIP);
        assert_int_equal(frame, pixel);
        assert_true(pixel % 2 ? sg_buffer_device(buffer).kind == kind : !buffer);
        sg_buffer_unref(&buffer);
    }
    sg_run_destroy(&run);
}

static void memory_that_was_lent_for_a_held_frame_comes_back(void **state)
{
    uint8_t pixels[] = { 4, 5 }, results[2] = { 0 };
    atomic_int released = 0;
    SgRun *run = start(state, (SgBindParams){ 0 });
    for (int i = 0; i < 2; i++) {
        SgLoan memory = gray_loan(&results[i], 1, 1);
        memory.release = count_release;
        memory.opaque = &released;
        OK(sg_run_lend(run, "out", &memory, &last_error));
        OK(push_row(run, "in", &pixels[i], 1));
    }
    OK(sg_run_drain(run, SG_FOREVER, &last_error));
    assert_int_equal(released, 1);
    assert_int_equal(results[1], 5);
    sg_run_destroy(&run);
    assert_int_equal(released, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(held_frames_leave_nothing_to_pull),
        ON_EACH_DEVICE(a_program_can_be_told_of_them_on_any_device),
        ON_EACH_DEVICE(memory_that_was_lent_for_a_held_frame_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
