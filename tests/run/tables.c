/* Tables through the C API. */
#include <stdio.h>

#if SG_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

#include "tests/support/graphs.h"

typedef struct Boxes {
    SgTableHeader header;
    int32_t rows[2][4];
} Boxes;

static const SgColumn box_columns[] = { { "x", SG_COLUMN_INT32, 0 },
                                        { "y", SG_COLUMN_INT32, 4 },
                                        { "width", SG_COLUMN_INT32, 8 },
                                        { "height", SG_COLUMN_INT32, 12 } };
static const SgRowType box_row = { box_columns, 4, 16 };
static const SgShape box_shape = { SG_FORMAT_TABLE, .height = 2, .row = &box_row };
static const SgPort table_port = { .name = "table", .formats = SG_FORMAT_BIT(SG_FORMAT_TABLE) };

/* Every byte is 0x7f, and so the count is this. */
#define WRONG_COUNT "2139062143"

/* What follows a node "boxes": the host, the program, and kernels alone. */
static const char *const readers[] = {
    "read: {type: filter, in: boxes, where: x > 0}",
    "read: {type: delay, in: boxes}",
    "read: {type: overlay, in: {image: photo, table: boxes}}",
    "read: {type: expr, in: {a: photo, b: boxes}, value: a + sum(b.x)}",
};

static SgRun *create_reader(const char *boxes, size_t reader, const SgNodeType *type, void **state)
{
    char yaml[400];
    snprintf(yaml, sizeof(yaml),
             "nodes: {photo: {type: source}, seen: {type: sink, in: photo}, boxes: {%s}, %s,"
             " out: {type: sink, in: read}}",
             boxes, readers[reader]);
    return create_run(yaml, TYPES(type), (SgRunParams){ .device = device_of(state) },
                      BOUND("photo", "out"));
}

static void assert_count_is_refused(SgRun **run)
{
    static uint8_t pixels[8];
    SgBuffer *buffer;
    push_row(*run, "photo", pixels, sizeof(pixels));
    assert_int_equal(sg_run_pull(*run, "out", &buffer, NULL, SG_FOREVER, &last_error),
                     SG_ERROR_USAGE);
    assert_error_has("\"check boxes\": a table has a count of " WRONG_COUNT);
    sg_run_destroy(run);
}

static SgStatus configure_boxes(SgSetup *setup)
{
    setup->out[0] = box_shape;
    return SG_OK;
}

static SgStatus miscount(const SgJob *job)
{
#if SG_HAVE_CUDA
    if (job->device.kind == SG_DEVICE_CUDA)
        return sg_job_check_cuda(
            job, cudaMemsetAsync(job->out[0]->data[0], 0x7f, sizeof(Boxes), job->stream));
#endif
    memset(job->out[0]->data[0], 0x7f, sizeof(Boxes));
    return SG_OK;
}

static void a_nodes_wrong_count_is_refused(void **state)
{
    static const SgPort image = { .name = "image", .formats = SG_ANY_IMAGE };
    static const SgNodeType type = { TEST_FILTER(&image, &table_port, miscount), .name = "wrong",
                                     .configure = configure_boxes, .run_cuda = miscount };
    for (size_t i = 0; i < COUNT(readers); i++) {
        SgRun *run = create_reader("type: wrong, in: photo", i, &type, state);
        OK(sg_run_start(run, &last_error));
        assert_count_is_refused(&run);
    }
}

static SgStatus announce_boxes(SgNode *node, SgArrival *arrival, SgError *error)
{
    (void)node, (void)error;
    arrival->loan.view.shape = box_shape;
    return SG_OK;
}

static SgStatus lend_boxes(SgNode *node, SgArrival *arrival, SgError *error)
{
    static _Alignas(8) Boxes boxes = { { 0x7f7f7f7f } };
    arrival->loan.view.data[0] = (uint8_t *)&boxes;
    return announce_boxes(node, arrival, error);
}

static void a_sources_wrong_count_is_refused(void **state)
{
    static const SgNodeType types[] = { { TEST_SOURCE(&table_port, lend_boxes), .name = "wrong" },
                                        { .abi = SG_NODE_ABI,
                                          .name = "wrong",
                                          .outputs = &table_port,
                                          .n_outputs = 1,
                                          .next = announce_boxes,
                                          .run_cpu = miscount } };
    for (size_t i = 0; i < COUNT(types) * COUNT(readers); i++) {
        SgRun *run =
            create_reader("type: wrong", i / COUNT(types), &types[i % COUNT(types)], state);
        OK(sg_run_start(run, &last_error));
        assert_count_is_refused(&run);
    }
}

/* The bytes get there as a row of pixels. */
static SgBuffer *upload(void **state, void *bytes, size_t count, SgView *view)
{
    const char *name = device_of(state);
    const SgBindParams bind = { .device.kind =
                                    !strcmp(name, "cuda") ? SG_DEVICE_CUDA : SG_DEVICE_SIM };
    SgRun *run =
        create_run(CHAIN("type: delay"), NULL, (SgRunParams){ .device = name }, BOUND("in"));
    SgBuffer *buffer;
    OK(sg_run_bind(run, "out", &bind, &last_error));
    OK(sg_run_start(run, &last_error));
    OK(push_row(run, "in", bytes, (int)count));
    OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
    OK(sg_buffer_view_device(buffer, view, &last_error));
    sg_run_destroy(&run);
    return buffer;
}

static void a_wrong_count_in_a_devices_memory_is_refused(void **state)
{
    Boxes boxes;
    SgLoan loan = { 0 };
    SgBuffer *buffer =
        upload(state, memset(&boxes, 0x7f, sizeof(boxes)), sizeof(boxes), &loan.view);
    loan.view.shape = box_shape;
    for (size_t i = 0; i < COUNT(readers); i++) {
        SgRun *run = create_reader("type: source", i, NULL, state);
        OK(sg_run_bind(run, "boxes", &(SgBindParams){ .device = loan.view.device }, &last_error));
        OK(sg_run_start(run, &last_error));
        OK(sg_run_push(run, "boxes", &loan, SG_FOREVER, &last_error));
        assert_count_is_refused(&run);
    }
    sg_buffer_unref(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_nodes_wrong_count_is_refused),
        ON_EACH_DEVICE(a_sources_wrong_count_is_refused),
        cmocka_unit_test_prestate(a_wrong_count_in_a_devices_memory_is_refused, (char[]){ "sim" }),
        cmocka_unit_test_prestate(a_wrong_count_in_a_devices_memory_is_refused, (char[]){ "cuda" }),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
