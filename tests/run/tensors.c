/* Tensors through the C API. */
#include "core/base/shape.h"
#include "tests/support/graphs.h"
#include "tests/support/usage.h"

static void equal_types_give_equal_shapes(void **state)
{
    (void)state;
    char labels[] = "cat\ndog";
    SgTensorType type = { SG_ITEM_F16, 2, { 3, 5, 99 }, .labels = labels };
    SgShape a, b;
    OK(sg_tensor_shape(&a, &type, &last_error));
    type.dims[2] = 0;
    OK(sg_tensor_shape(&b, &type, &last_error));
    assert_true(sg_shape_equal(&a, &b));
    OK(sg_tensor_shape(&b, &(SgTensorType){ SG_ITEM_F16, 2, { 5, 3 }, .labels = labels },
                       &last_error));
    assert_false(sg_shape_equal(&a, &b));
    labels[0] = 'b';
    OK(sg_tensor_shape(&b, &type, &last_error));
    assert_false(sg_shape_equal(&a, &b));
    assert_string_equal(sg_tensor_type(&a)->labels, "cat\ndog");
    assert_string_equal(sg_tensor_text(sg_tensor_type(&a)).text, "f16 [3, 5]");
    assert_int_equal(sg_shape_bytes(&a), 30);
}

static void bad_types_are_refused(void **state)
{
    (void)state;
    const SgTensorType types[] = { { SG_ITEM_NONE },
                                   { SG_ITEM_U8, SG_MAX_RANK + 1 },
                                   { SG_ITEM_U8, 2, { 4, -1 } },
                                   { SG_ITEM_F32, 1, { 1 << 29 } },
                                   { SG_ITEM_U8, 2, { INT64_MAX, INT64_MAX } } };
    SgShape shape = { SG_FORMAT_TENSOR, .row = &(SgRowType){ .bytes = 4 } };
    for (size_t i = 0; i < COUNT(types); i++)
        assert_int_equal(sg_tensor_shape(&shape, &types[i], NULL), SG_ERROR_USAGE);
    assert_int_equal(sg_shape_check(&shape, &last_error), SG_ERROR_USAGE);
    assert_error_has("sg_tensor_shape()");
}

static void a_pulled_tensor_outlives_its_run(void **state)
{
    int16_t items[2][3] = { { 1, -2, 3 }, { 400, 5, -600 } };
    SgRun *run = start_run(CHAIN("type: delay"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    SgLoan loan = { sizeof(loan), .view.data = { (uint8_t *)items + 1 } };
    OK(sg_tensor_shape(&loan.view.shape, &(SgTensorType){ SG_ITEM_I16, 2, { 2, 3 } }, &last_error));
    assert_int_equal(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error), SG_ERROR_USAGE);
    assert_error_has("multiples of 2");
    loan.view.data[0]--;
    OK(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error));
    SgBuffer *buffer;
    SgView view;
    OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
    sg_run_destroy(&run);
    OK(sg_buffer_view_host(buffer, &view, &last_error));
    assert_string_equal(sg_tensor_text(sg_tensor_type(&view.shape)).text, "i16 [2, 3]");
    assert_memory_equal(view.data[0], items, sizeof(items));
    sg_buffer_unref(&buffer);
}

static void ever_changing_sizes_take_no_more_memory(void **state)
{
    enum {
        WARM = 500,
        MOST = 3500
    };
    static uint8_t items[MOST];
    random_fill(items, sizeof(items));
    SgRun *run = start_run(CHAIN("type: delay"), (SgRunParams){ .device = device_of(state) },
                           BOUND("in", "out"));
    Usage warm = { 0 };
    for (int nth = 0; nth < MOST; nth++) {
        const SgTensorType type = { SG_ITEM_U8, 2, { 1, MOST - nth }, .labels = "cat\ndog" };
        SgLoan loan = { .view.data = { items } };
        SgBuffer *buffer;
        SgView view;
        OK(sg_tensor_shape(&loan.view.shape, &type, &last_error));
        OK(sg_run_push(run, "in", &loan, SG_FOREVER, &last_error));
        OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
        OK(sg_buffer_view_host(buffer, &view, &last_error));
        assert_int_equal(sg_tensor_type(&view.shape)->dims[1], MOST - nth);
        assert_memory_equal(view.data[0], items, sg_shape_bytes(&view.shape));
        sg_buffer_unref(&buffer);
        if (nth == WARM)
            warm = usage_on(device_of(state));
    }
    assert_flat(warm, usage_on(device_of(state)), 100 << 10);
    sg_run_destroy(&run);
}

static SgStatus configure_ramp(SgSetup *setup)
{
    setup->out[0] = (SgShape){ SG_FORMAT_GRAY16, 256, 1 };
    return SG_OK;
}

static SgStatus draw_ramp_of_12_bits(const SgJob *job)
{
    for (int x = 0; x < 256; x++)
        ((uint16_t *)job->out[0]->data[0])[x] = (uint16_t)(x << 4);
    return SG_OK;
}

/* Nothing in the graph shows that the ramp is an image. */
static void a_deep_image_that_is_made_from_a_table_keeps_its_levels(void **state)
{
    (void)state;
    static const SgPort any = { .name = "value", .formats = SG_ANY_FORMAT };
    static const SgNodeType ramp = { TEST_FILTER(&any, &any, draw_ramp_of_12_bits), .name = "ramp",
                                     .configure = configure_ramp };
    static const char *const readers[] = { "tensor, dtype: u8, order: gray", "blur-gray, size: 1" };
    for (size_t i = 0; i < COUNT(readers); i++) {
        char yaml[256];
        snprintf(yaml, sizeof(yaml),
                 "nodes: {in: {type: source, width: 8, height: 8}, rows: {type: stats, in: in},"
                 " ramp: {type: ramp, in: rows}, read: {type: %s, in: ramp},"
                 " out: {type: sink, in: read}}",
                 readers[i]);
        SgRun *run = create_run(yaml, TYPES(&ramp), (SgRunParams){ .device = "cpu" }, BOUND("out"));
        SgBuffer *buffer;
        SgView view;
        OK(sg_run_start(run, &last_error));
        OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
        OK(sg_buffer_view_host(buffer, &view, &last_error));
        for (int x = 0; x < 256; x++)
            assert_in_range(view.data[0][x] + 1, x, x + 2);
        sg_buffer_unref(&buffer);
        sg_run_destroy(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_types_give_equal_shapes),
        cmocka_unit_test(bad_types_are_refused),
        cmocka_unit_test(a_deep_image_that_is_made_from_a_table_keeps_its_levels),
        ON_EACH_DEVICE(a_pulled_tensor_outlives_its_run),
        cmocka_unit_test_prestate(ever_changing_sizes_take_no_more_memory, (char[]){ "sim" }),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
