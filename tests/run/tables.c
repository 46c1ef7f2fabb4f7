/* Tables through the C API. */
#include <math.h>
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
static const SgPort image_port = { .name = "image", .formats = SG_ANY_IMAGE };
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
    assert_error_has("step \"check ");
    assert_error_has("a table has a count of " WRONG_COUNT);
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
    static const SgNodeType type = { TEST_FILTER(&image_port, &table_port, miscount),
                                     .name = "wrong", .configure = configure_boxes,
                                     .run_cuda = miscount };
    for (size_t i = 0; i < COUNT(readers); i++) {
        SgRun *run = create_reader("type: wrong, in: photo", i, &type, state);
        OK(sg_run_start(run, &last_error));
        assert_count_is_refused(&run);
    }
}

static void a_delay_on_a_device_cannot_carry_a_count_past_its_check(void **state)
{
    (void)state;
    static const SgNodeType type = { TEST_FILTER(&image_port, &table_port, miscount),
                                     .name = "wrong", .configure = configure_boxes };
    SgRun *run = create_reader("type: wrong, in: photo", 1, &type, &(void *){ (char[]){ "sim" } });
    char plan[4096] = "";
    FILE *to = fmemopen(plan, sizeof(plan) - 1, "w");
    OK(sg_run_start(run, &last_error));
    OK(push_row(run, "photo", (uint8_t[]){ 0 }, 1));
    assert_int_equal(sg_run_drain(run, SG_FOREVER, NULL), SG_ERROR_USAGE);
    OK(sg_run_write_plan(run, SG_PLAN_TEXT, to, &last_error));
    fclose(to);
    assert_true(strstr(plan, "check boxes") && strstr(plan, "check read"));
    sg_run_destroy(&run);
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

static void cells_keep_what_their_columns_can_hold(void **state)
{
    (void)state;
    const struct {
        SgColumnType type;
        double given, kept;
    } numbers[] = { { SG_COLUMN_INT32, -2.6, -3 },  { SG_COLUMN_INT32, 1e30, INT32_MAX },
                    { SG_COLUMN_INT32, NAN, 0 },    { SG_COLUMN_BOOL, -7, 1 },
                    { SG_COLUMN_FLOAT, 0.1, 0.1F }, { SG_COLUMN_DOUBLE, 0.1, 0.1 } };
    double row[2];
    for (size_t i = 0; i < COUNT(numbers); i++) {
        const SgColumn column = { "n", numbers[i].type, 8 };
        assert_true(sg_cell_write(&column, row, (SgCell){ numbers[i].given }));
        const SgCell cell = sg_cell_read(&column, row);
        assert_true(cell.number == numbers[i].kept && !cell.text);
    }
    /* Characters of 1, 2, 3 and 4 bytes. */
    const char text[] = "a\xc3\xa9\xe8\xbb\x8a\xf0\x9f\x9a\x8c";
    const size_t kept[] = { 0, 1, 1, 3, 3, 3, 6, 6, 6, 6, 10, 10 };
    for (uint32_t room = 1; room < COUNT(kept); room++) {
        const SgColumn column = { "t", SG_COLUMN_TEXT, 1, room };
        memset(row, 'x', sizeof(row));
        assert_int_equal(sg_cell_write(&column, row, (SgCell){ .text = text, .length = 10 }),
                         room >= 10);
        const SgCell cell = sg_cell_read(&column, row);
        assert_true(isnan(cell.number) && cell.length == kept[room] && cell.text[room] == 'x');
        assert_memory_equal(cell.text, text, cell.length);
    }
}

static void a_column_has_to_lie_in_its_row(void **state)
{
    (void)state;
    const SgColumn columns[] = {
        { "a", SG_COLUMN_TEXT, 0, 0 },  { "a", SG_COLUMN_TEXT, 4, 5 },
        { "a", SG_COLUMN_DOUBLE, 4 },   { "a", SG_COLUMN_INT32, UINT32_MAX },
        { "a", SG_COLUMN_TEXT + 1, 0 }, { NULL, SG_COLUMN_INT32, 0 }
    };
    for (size_t i = 0; i < COUNT(columns); i++) {
        const SgRowType row = { &columns[i], 1, 8 }, *made;
        assert_int_equal(sg_shape_check(&(SgShape){ SG_FORMAT_RECORD, .row = &row }, NULL),
                         SG_ERROR_USAGE);
        assert_int_equal(sg_row_type_make(&made, &row, (SgStrings){ 0 }, NULL), SG_ERROR_USAGE);
    }
}

typedef struct Sign {
    int32_t x, y, width, height;
    char label[8];
} Sign;

static const SgColumn sign_columns[] = { { "x", SG_COLUMN_INT32, 0 },
                                         { "y", SG_COLUMN_INT32, 4 },
                                         { "width", SG_COLUMN_INT32, 8 },
                                         { "height", SG_COLUMN_INT32, 12 },
                                         { "label", SG_COLUMN_TEXT, 16, 8 } };
static const SgRowType sign_row = { sign_columns, COUNT(sign_columns), sizeof(Sign) };

static void push_rows(SgRun *run, const char *source, SgShape shape, void *bytes)
{
    const SgLoan loan = { .view = { .shape = shape, .data = { bytes } } };
    OK(sg_run_push(run, source, &loan, SG_FOREVER, &last_error));
}

static SgBuffer *pull_view(SgRun *run, SgView *view)
{
    SgBuffer *buffer;
    OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
    OK(sg_buffer_view_host(buffer, view, &last_error));
    return buffer;
}

static void any_bytes_pass_through_nodes_that_copy_rows(void **state)
{
    struct {
        _Alignas(8) SgTableHeader header;
        Sign rows[60];
    } table = { { COUNT(table.rows), COUNT(table.rows) } };
    random_restart(0);
    for (size_t i = 0; i < COUNT(table.rows); i++) {
        Sign *sign = &table.rows[i];
        *sign = (Sign){ 20 * (int32_t)i, 0, 9, 9 };
        random_fill(sign->label, sizeof(sign->label));
        if (i % 3 == 0)
            memcpy(sign->label, i % 2 ? "bus" : "minibus!", i % 2 ? 4 : 8);
    }
    SgRun *run = start_run(
        "nodes: {in: {type: source}, late: {type: delay, in: in},"
        " kept: {type: filter, in: late, where: \"label != 'bus' and 'minibus!' != label\"},"
        " tracks: {type: track, in: kept, min-hits: 1},"
        " door: {type: zone, in: tracks, line: [[-9, -9], [-9, 99]]},"
        " later: {type: delay, in: door.inside}, out: {type: sink, in: later}}",
        (SgRunParams){ .device = device_of(state) }, BOUND("in", "out"));
    push_rows(run, "in",
              (SgShape){ SG_FORMAT_TABLE, .height = COUNT(table.rows), .row = &sign_row }, &table);
    SgView view;
    SgBuffer *buffer = pull_view(run, &view);
    sg_run_destroy(&run);
    const SgRows rows = sg_view_rows(&view);
    assert_int_equal(rows.count, COUNT(table.rows) / 3 * 2);
    for (size_t i = 0; i < rows.count; i++) {
        const char *given = table.rows[i + i / 2 + 1].label;
        const SgCell cell =
            sg_cell_read(sg_column_find(rows.type, "label"), rows.data + i * rows.type->bytes);
        assert_int_equal(cell.length, strnlen(given, sizeof(table.rows->label)));
        assert_memory_equal(cell.text, given, cell.length);
    }
    sg_buffer_unref(&buffer);
}

static SgBuffer *draw(const char *device, const SgRowType *row, void *table, SgView *view)
{
    static uint8_t pixels[40][120];
    static _Alignas(8) char gate[] = "open\xc3\xa9";
    static const SgColumn total = { "gate", SG_COLUMN_TEXT, 0, 5 };
    static const SgRowType totals = { &total, 1, 5 };
    SgRun *run = start_run("nodes: {in: {type: source}, rows: {type: source}, gate: {type: source},"
                           " record: {type: delay, in: gate},"
                           " drawn: {type: overlay, in: {image: in, table: rows, totals: record}},"
                           " out: {type: sink, in: drawn}}",
                           (SgRunParams){ .device = device }, BOUND("in", "rows", "gate", "out"));
    const SgLoan image = gray_loan(*pixels, COUNT(*pixels), COUNT(pixels));
    OK(sg_run_push(run, "in", &image, SG_FOREVER, &last_error));
    push_rows(run, "rows", (SgShape){ SG_FORMAT_TABLE, .height = 1, .row = row }, table);
    push_rows(run, "gate", (SgShape){ SG_FORMAT_RECORD, .row = &totals }, gate);
    SgBuffer *buffer = pull_view(run, view);
    sg_run_destroy(&run);
    return buffer;
}

/* The cell is full and ends inside a character, whose other byte follows it. */
static void a_text_label_is_drawn_as_that_of_a_class_is(void **state)
{
    struct {
        _Alignas(8) SgTableHeader header;
        Sign row;
        char beyond[8];
    } table = { { 1, 1 }, { 10, 30, 20, 9 }, "\xa9" };
    memcpy(table.row.label, "v\xc3\xa9lo 1\xc3", sizeof(table.row.label));
    static const SgColumn columns[] = { { "x", SG_COLUMN_INT32, 0 },
                                        { "y", SG_COLUMN_INT32, 4 },
                                        { "width", SG_COLUMN_INT32, 8 },
                                        { "height", SG_COLUMN_INT32, 12 },
                                        { "class", SG_COLUMN_INT32, 16 } };
    static const char *const labels[] = { "car", "velo 1\x7f" };
    static const SgRowType classed = { columns, COUNT(columns), 20, { labels, COUNT(labels) } };
    _Alignas(8) int32_t by_class[] = { 1, 1, 10, 30, 20, 9, 1 };
    SgView got, expected;
    SgBuffer *buffers[] = { draw(device_of(state), &sign_row, &table, &got),
                            draw("cpu", &classed, by_class, &expected) };
    for (int y = 0; y < got.shape.height; y++)
        assert_memory_equal(got.data[0] + y * got.stride[0],
                            expected.data[0] + y * expected.stride[0], 3 * (size_t)got.shape.width);
    /* "gate open" and one more glyph make a plate of 61 pixels. */
    assert_true(got.data[0][3 * 60] && !got.data[0][3 * 61]);
    sg_buffer_unref(&buffers[0]);
    sg_buffer_unref(&buffers[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_nodes_wrong_count_is_refused),
        cmocka_unit_test(a_delay_on_a_device_cannot_carry_a_count_past_its_check),
        ON_EACH_DEVICE(a_sources_wrong_count_is_refused),
        { "a_wrong_count_in_a_devices_memory_is_refused/sim",
          a_wrong_count_in_a_devices_memory_is_refused, .initial_state = (char[]){ "sim" } },
        { "a_wrong_count_in_a_devices_memory_is_refused/cuda",
          a_wrong_count_in_a_devices_memory_is_refused, .initial_state = (char[]){ "cuda" } },
        cmocka_unit_test(cells_keep_what_their_columns_can_hold),
        cmocka_unit_test(a_column_has_to_lie_in_its_row),
        ON_EACH_DEVICE(any_bytes_pass_through_nodes_that_copy_rows),
        ON_EACH_DEVICE(a_text_label_is_drawn_as_that_of_a_class_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
