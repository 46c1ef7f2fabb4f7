/* Gives one text to expr over images, to expr over numbers, or to filter. What is accepted has to
 * give the same bytes on the CPU and on sim, and PTX in which the text has no part. */
#include "tests/fuzz/fuzz.h"

enum {
    WIDTH = 37,
    HEIGHT = 5,
};

#define GRAPH(node)                                                                        \
    "nodes: {photo: {type: source}, yuv: {type: convert, in: photo, format: nv12},"        \
    " deep: {type: convert, in: photo, format: gray16}, rows: {type: stats, in: photo},"   \
    " hist: {type: histogram, in: gray}, gray: {type: convert, in: photo, format: gray8}," \
    " level: {type: threshold, in: hist}, node: {" node "}, out: {type: sink, in: node}}"

static const struct {
    const char *yaml, *key;
} uses[] = {
    { GRAPH("type: expr, in: {in: photo, yuv: yuv, deep: deep, rows: rows, level: level}"),
      "node.value" },
    { GRAPH("type: expr, format: f32x3, in: {in: photo, deep: deep, rows: rows}"), "node.value" },
    { GRAPH("type: expr, in: {rows: rows, level: level}"), "node.value" },
    { GRAPH("type: filter, in: {rows: rows, level: level}"), "node.where" },
};

static SgBuffer *run_frames(SgRun *run)
{
    static uint8_t pixels[3 * WIDTH * HEIGHT];
    for (size_t i = 0; i < sizeof(pixels); i++)
        pixels[i] = (uint8_t)(i * i / 7);
    const SgLoan frame = { .view = { .shape = { SG_FORMAT_RGB, WIDTH, HEIGHT },
                                     .data = { pixels },
                                     .stride = { 3 * WIDTH } } };
    SgError error;
    SgBuffer *result = NULL;
    require(!sg_run_bind(run, "photo", NULL, &error) && !sg_run_bind(run, "out", NULL, &error));
    bool going = succeeded(sg_run_start(run, &error), &error);
    for (int i = 0; i < 2 && going; i++) {
        sg_buffer_unref(&result);
        going = succeeded(sg_run_push(run, "photo", &frame, SG_FOREVER, &error), &error) &&
                succeeded(sg_run_pull(run, "out", &result, NULL, SG_FOREVER, &error), &error);
    }
    return result;
}

/* It holds no name from the graph, and no character that only an expression would have. */
static void check_ptx(SgRun *run)
{
    char *text;
    size_t length;
    FILE *to = open_memstream(&text, &length);
    require(to && !sg_run_write_plan(run, SG_PLAN_PTX, to, NULL) && !fclose(to));
    require(!strstr(text, "photo") && !strstr(text, "deep") && !strstr(text, "level") &&
            !strpbrk(text, "\"'\\?*"));
    free(text);
}

static SgBuffer *result_on(const char *device, SgGraph *graph)
{
    const SgRunParams params = { .device = device, .threads = 1, .in_flight = 1 };
    SgRun *run = NULL;
    SgError error;
    SgBuffer *result =
        succeeded(sg_run_create(&run, graph, &params, &error), &error) ? run_frames(run) : NULL;
    if (result)
        check_ptx(run);
    sg_run_destroy(&run);
    return result;
}

static void compare(const SgBuffer *expected, const SgBuffer *result)
{
    SgView a, b;
    size_t row_bytes = 0;
    int rows = 0;
    require(result && !sg_buffer_view_host(expected, &a, NULL) &&
            !sg_buffer_view_host(result, &b, NULL) &&
            sg_shape_plane(&a.shape, 0, &row_bytes, &rows));
    if (a.shape.format == SG_FORMAT_TABLE)
        row_bytes = sizeof(SgTableHeader);
    for (int y = 0; y < rows; y++)
        require(!memcmp(a.data[0] + y * a.stride[0], b.data[0] + y * b.stride[0], row_bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const size_t use = size % (sizeof(uses) / sizeof(*uses));
    char *text = strndup((const char *)data, size);
    SgGraph *graph = NULL;
    SgError error;
    require(text && !sg_graph_load_string(&graph, uses[use].yaml, NULL, &error));
    SgBuffer *expected = succeeded(sg_graph_set(graph, uses[use].key, text, &error), &error)
                             ? result_on("cpu", graph)
                             : NULL;
    if (expected) {
        SgBuffer *result = result_on("sim", graph);
        compare(expected, result);
        sg_buffer_unref(&result);
    }
    sg_buffer_unref(&expected);
    sg_graph_destroy(&graph);
    free(text);
    return 0;
}
