/* What a node type can ask for: preparation, ports of its own, lists, and to be left out. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/graphs.h"

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };

static bool on_a_worker(void)
{
    char name[16] = "";
    pthread_getname_np(pthread_self(), name, sizeof(name));
    return !strcmp(name, "sg-worker");
}

/* "scale" gives in * factor + offset, by a table that depends on the factor alone. */
typedef struct Scale {
    int factor, offset;
} Scale;

typedef struct Table {
    int factor;
    uint8_t products[256];
} Table;

static struct {
    atomic_int calls, made, released, off_worker;
    _Atomic SgDeviceKind device;
} seen;

static SgStatus prepare_scale(SgPreparation *preparation)
{
    const Scale *scale = preparation->params;
    Table *table = preparation->earlier;
    seen.calls++;
    seen.off_worker += !on_a_worker();
    seen.device = preparation->device.kind;
    if (scale->factor == 13)
        return sg_error_set(preparation->error, SG_ERROR_NODE, "unlucky");
    if (!table || table->factor != scale->factor) {
        table = malloc(sizeof(*table));
        table->factor = scale->factor;
        for (int i = 0; i < 256; i++)
            table->products[i] = (uint8_t)(i * scale->factor);
        seen.made++;
    }
    preparation->prepared = table;
    return SG_OK;
}

static void release_scale(void *table)
{
    seen.off_worker += !on_a_worker();
    free(memset(table, 0, sizeof(Table)));
    seen.released++;
}

static SgStatus run_scale(const SgJob *job)
{
    usleep(1000);
    for (int x = 0; x < job->in[0]->shape.width; x++)
        job->out[0]->data[0][x] =
            (uint8_t)(((const Table *)job->prepared)->products[job->in[0]->data[0][x]] +
                      ((const Scale *)job->params)->offset);
    return SG_OK;
}

static SgRun *start_scaling(const char *device)
{
    static const SgParam params[] = {
        { .name = "factor", .offset = offsetof(Scale, factor), .initial = "2" },
        { .name = "offset", .offset = offsetof(Scale, offset), .initial = "0" },
    };
    static const SgNodeType scale = { TEST_FILTER(&gray, &gray, run_scale),
                                      .name = "scale",
                                      .params = params,
                                      .n_params = 2,
                                      .params_size = sizeof(Scale),
                                      .prepare = prepare_scale,
                                      .release = release_scale };
    seen.calls = seen.made = seen.released = seen.off_worker = 0;
    SgRun *run = create_run("nodes: {in: {type: source}, node: {type: scale, in: in},"
                            " out: {type: sink, in: node}, other: {type: binarize, in: in},"
                            " mask: {type: sink, in: other}}",
                            TYPES(&scale), (SgRunParams){ .device = device, .in_flight = 8 },
                            BOUND("in", "out"));
    OK(sg_run_start(run, &last_error));
    return run;
}

static uint8_t result_for(SgRun *run, uint8_t pixel, int width)
{
    uint8_t pixels[2] = { pixel, pixel }, result[2];
    OK(push_row(run, "in", pixels, width));
    pull_gray(run, "out", result);
    return result[0];
}

static void a_prepared_result_is_handed_on_while_it_fits(void **state)
{
    SgRun *run = start_scaling(device_of(state));
    assert_int_equal(result_for(run, 10, 1), 20);
    assert_int_equal(seen.device, strcmp(*state, "sim") ? SG_DEVICE_CPU : SG_DEVICE_SIM);

    OK(sg_run_set(run, "other.level", "9", &last_error));
    OK(sg_run_set(run, "node.factor", "2", &last_error));
    sg_run_forget(run);
    assert_int_equal(result_for(run, 10, 1), 20);
    assert_int_equal(seen.calls, 1);

    OK(sg_run_set(run, "node.offset", "1", &last_error));
    assert_int_equal(result_for(run, 10, 1), 21);
    assert_int_equal(result_for(run, 10, 2), 21);
    assert_true(seen.calls == 3 && seen.made == 1 && seen.released == 0);

    OK(sg_run_set(run, "node.factor", "3", &last_error));
    assert_int_equal(result_for(run, 10, 2), 31);
    while (!seen.released)
        usleep(1000);
    assert_true(seen.made == 2 && seen.released == 1 && !seen.off_worker);
    OK(sg_run_finish(run, &last_error));
    assert_int_equal(seen.released, 2);
    sg_run_destroy(&run);
}

static void a_prepared_result_outlasts_its_frames(void **state)
{
    SgRun *run = start_scaling(device_of(state));
    uint8_t pixel = 10, result;
    assert_int_equal(result_for(run, pixel, 1), 20);
    for (int i = 0; i < 6; i++)
        OK(push_row(run, "in", &pixel, 1));
    OK(sg_run_set(run, "node.factor", "3", &last_error));
    OK(push_row(run, "in", &pixel, 1));
    for (int i = 0; i < 7; i++) {
        pull_gray(run, "out", &result);
        assert_int_equal(result, i < 6 ? 20 : 30);
    }
    OK(sg_run_set(run, "node.factor", "13", &last_error));
    OK(push_row(run, "in", &pixel, 1));
    assert_int_equal(sg_run_finish(run, &last_error), SG_ERROR_NODE);
    assert_error_has("node \"node\": unlucky");
    sg_run_destroy(&run);
    assert_int_equal(seen.released, seen.made);
}

/* "weigh" has an input for each key of `in`, and an output for each of its `names`. Output n is the
 * sum of the inputs, by row n of `weights`. */
typedef struct Weigh {
    SgNumbers weights;
    SgStrings names;
} Weigh;

static const SgParam weigh_params[] = {
    { .name = "weights", .type = SG_PARAM_NUMBERS, .offset = offsetof(Weigh, weights), .max = 100 },
    { .name = "names",
      .type = SG_PARAM_STRINGS,
      .flags = SG_PARAM_FIXED,
      .offset = offsetof(Weigh, names),
      .initial = "sum" },
};

static SgStatus open_weigh(SgNode *node, SgError *error)
{
    (void)error;
    SgPort *inputs = node->state, *outputs = inputs + SG_MAX_PORTS;
    const SgStrings names = ((const Weigh *)node->params)->names;
    for (node->n_inputs = 0; node->wired[node->n_inputs]; node->n_inputs++)
        inputs[node->n_inputs] = (SgPort){ node->wired[node->n_inputs], gray.formats };
    for (node->n_outputs = 0; node->n_outputs < names.count; node->n_outputs++)
        outputs[node->n_outputs] = (SgPort){ names.items[node->n_outputs], gray.formats };
    node->inputs = inputs;
    node->outputs = outputs;
    return SG_OK;
}

static SgStatus run_weigh(const SgJob *job)
{
    const SgNumbers weights = ((const Weigh *)job->params)->weights;
    for (int out = 0; job->out[out]; out++) {
        double sum = 0;
        for (int in = 0; job->in[in]; in++)
            sum += weights.items[out * weights.row_length + in] * job->in[in]->data[0][0];
        job->out[out]->data[0][0] = (uint8_t)sum;
    }
    return SG_OK;
}

static const SgNodeType weigh = { TEST_FILTER(&gray, &gray, run_weigh),
                                  .name = "weigh",
                                  .flags = SG_NODE_OWN_PORTS,
                                  .params = weigh_params,
                                  .n_params = 2,
                                  .params_size = sizeof(Weigh),
                                  .state_size = 2 * SG_MAX_PORTS * sizeof(SgPort),
                                  .open = open_weigh };

#define WEIGHING(params, output)                                                       \
    "nodes: {a: {type: source}, b: {type: source}, out: {type: sink, in: " output "}," \
    " node: {type: weigh, in: {top: a, bottom: b}, " params "}}"

static uint8_t weigh_1_and_10(SgRun *run)
{
    uint8_t a = 1, b = 10, result;
    OK(push_row(run, "a", &a, 1));
    OK(push_row(run, "b", &b, 1));
    pull_gray(run, "out", &result);
    return result;
}

static void ports_follow_the_wires_and_params_and_lists_change_live(void **state)
{
    SgRun *run =
        create_run(WEIGHING("weights: [[1, 1], [2, 3]], names: [x, y]", "node.y"), TYPES(&weigh),
                   (SgRunParams){ .device = device_of(state) }, BOUND("a", "b", "out"));
    OK(sg_run_start(run, &last_error));
    assert_int_equal(weigh_1_and_10(run), 32);
    OK(sg_run_set(run, "node.weights", "[[0, 0], [4, 0.5]]", &last_error));
    assert_int_equal(sg_run_set(run, "node.weights", "[[0, 0], [4, 101]]", NULL), SG_ERROR_GRAPH);
    assert_int_equal(weigh_1_and_10(run), 9);
    assert_int_equal(sg_run_set(run, "node.names", "z", &last_error), SG_ERROR_USAGE);
    sg_run_destroy(&run);
}

/* A param that makes ports may be given after the graph is loaded, as on a command line. */
static void a_wire_to_a_missing_port_is_reported_at_the_start(void **state)
{
    (void)state;
    SgGraph *graph;
    OK(sg_graph_load_string(&graph, WEIGHING("weights: [1, 2]", "node.total"), TYPES(&weigh),
                            &last_error));
    for (int named = 0; named < 2; named++) {
        SgRun *run;
        OK(sg_graph_set(graph, "node.names", named ? "[total]" : "totals", &last_error));
        OK(sg_run_create(&run, graph, &(SgRunParams){ sizeof(SgRunParams), "cpu" }, &last_error));
        OK(sg_run_bind(run, "a", NULL, &last_error));
        OK(sg_run_bind(run, "b", NULL, &last_error));
        assert_int_equal(sg_run_start(run, &last_error), named ? SG_OK : SG_ERROR_GRAPH);
        assert_error_has(":1:69: node \"out\": \"node\" has no output \"total\"; did you mean");
        sg_run_destroy(&run);
    }
    sg_graph_destroy(&graph);
}

static void lists_are_checked_and_read_back(void **state)
{
    (void)state;
    static const struct {
        int param;
        const char *given, *text, *complaint;
    } cases[] = {
        { 0, "[1, 0.1, 1e-7]", "[1, 0.1, 1e-07]" },
        { 0, "[[1,2],[3,4]]", "[[1, 2], [3, 4]]" },
        { 0, "0.30000000000000004", "[0.30000000000000004]" },
        { 0, "[]", "[]" },
        { 0, "[[1, 2], [3]]", .complaint = "rows of one length" },
        { 0, "[1, [2]]", .complaint = "each item needs a single value" },
        { 0, "[1, two]", .complaint = "needs a number, not \"two\"" },
        { 0, "[1, 200]", .complaint = "200 is too large" },
        { 0, "[1, 2", .complaint = "weights:" },
        { 1, "max(a, b)", "[\"max(a, b)\"]" },
        { 1, "[a, 'b, \"c\"']", "[\"a\", \"b, \\\"c\\\"\"]" },
    };
    SgGraph *graph;
    SgNodeInfo info = { 0 };
    OK(sg_graph_load_string(&graph, WEIGHING("weights: 1", "node"), TYPES(&weigh), &last_error));
    assert_true(sg_graph_describe_node(graph, 2, &info) && info.type == &weigh);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *key = cases[i].param ? "node.names" : "node.weights";
        if (cases[i].complaint) {
            assert_int_equal(sg_graph_set(graph, key, cases[i].given, &last_error), SG_ERROR_GRAPH);
            assert_error_has(cases[i].complaint);
        }
        for (int again = 0; cases[i].text && again < 2; again++) {
            OK(sg_graph_set(graph, key, again ? cases[i].text : cases[i].given, &last_error));
            char *text = sg_param_format(&weigh_params[cases[i].param], info.params);
            assert_string_equal(text, cases[i].text);
            free(text);
        }
    }
    sg_graph_destroy(&graph);
}

static atomic_int runs;

static SgStatus count_run(const SgJob *job)
{
    (void)job;
    runs++;
    return SG_OK;
}

static void only_pure_nodes_are_dropped_when_unread(void **state)
{
    const SgNodeType pure = { TEST_FILTER(&gray, &gray, count_run), .name = "pure",
                              .flags = SG_NODE_PURE };
    const SgNodeType loud = { TEST_FILTER(&gray, &gray, count_run), .name = "loud" };
    SgRun *run =
        create_run("nodes: {in: {type: source}, out: {type: sink, in: in}, a: {type: pure, in: in},"
                   " b: {type: loud, in: a}, c: {type: pure, in: b}, d: {type: pure, in: c}}",
                   TYPES(&pure, &loud), (SgRunParams){ .device = device_of(state) }, BOUND("in"));
    uint8_t pixel = 0;
    runs = 0;
    OK(sg_run_start(run, &last_error));
    OK(push_row(run, "in", &pixel, 1));
    OK(sg_run_finish(run, &last_error));
    assert_int_equal(runs, 2);
    char plan[2000];
    FILE *text = fmemopen(plan, sizeof(plan), "w");
    OK(sg_run_write_plan(run, SG_PLAN_TEXT, text, &last_error));
    fclose(text);
    assert_true(strstr(plan, " c does not run") && strstr(plan, " d does not run"));
    sg_run_destroy(&run);
}

/* "fit" stands for a node that letterboxes an image, and "note" for one that reads the result. */
static SgPlace noted;

static SgStatus configure_fit(SgSetup *setup)
{
    setup->out_place[0]->fitted_width = setup->out_place[0]->fitted_height = 8;
    setup->out_place[0]->from_fitted = (SgTransform){ 0, -5, 2.5, 2.5 };
    return SG_OK;
}

static SgStatus configure_note(SgSetup *setup)
{
    noted = *setup->in_place[0];
    return SG_OK;
}

static void a_value_keeps_the_place_of_its_image(void **state)
{
    (void)state;
    static const SgPort number = { .name = "number", .formats = SG_FORMAT_BIT(SG_FORMAT_SCALAR) };
    static const SgNodeType fit = { TEST_FILTER(&gray, &number, never_run), .name = "fit",
                                    .configure = configure_fit };
    static const SgNodeType note = { TEST_FILTER(&number, &number, never_run), .name = "note",
                                     .configure = configure_note };
    SgRun *run = create_run("nodes: {in: {type: source}, half: {type: resize, in: in, width: 50},"
                            " cut: {type: crop, in: half, x: 3, y: 4, width: 20, height: 10},"
                            " a: {type: fit, in: cut}, b: {type: note, in: a},"
                            " c: {type: note, in: b}, out: {type: sink, in: c}}",
                            TYPES(&fit, &note), (SgRunParams){ .device = "cpu" }, BOUND("in"));
    OK(sg_run_infer(run, BOUND("in"), &(SgShape){ SG_FORMAT_GRAY8, 100, 60 }, 1, NULL, NULL,
                    &last_error));
    assert_true(noted.source && noted.width == 20 && noted.height == 10);
    assert_memory_equal(&noted.to_source, (&(SgTransform){ 6, 8, 2, 2 }), sizeof(SgTransform));
    assert_true(noted.fitted_width == 8 && noted.from_fitted.y == -5);
    sg_run_destroy(&run);
}

static SgStatus configure_labelled(SgSetup *setup)
{
    char name[] = "class", label[] = "bus";
    const SgRowType row = { &(SgColumn){ name, SG_COLUMN_INT32, 0 }, 1, sizeof(int32_t) };
    setup->out[0].height = 2;
    return sg_row_type_make(&setup->out[0].row, &row,
                            (SgStrings){ (const char *[]){ "car", label }, 2 }, setup->error);
}

static SgStatus run_labelled(const SgJob *job)
{
    memcpy(job->out[0]->data[0], (const int32_t[]){ 2, 2, 1, 7 }, 4 * sizeof(int32_t));
    return SG_OK;
}

static void labels_travel_with_a_table_and_outlive_the_run(void **state)
{
    static const SgPort table = { .name = "table", .formats = SG_FORMAT_BIT(SG_FORMAT_TABLE) };
    static const SgNodeType type = { TEST_FILTER(&gray, &table, run_labelled), .name = "labelled",
                                     .configure = configure_labelled };
    SgView views[2];
    SgBuffer *buffers[2];
    for (int i = 0; i < 2; i++) {
        SgRun *run = create_run("nodes: {in: {type: source}, a: {type: labelled, in: in},"
                                " b: {type: delay, in: a}, out: {type: sink, in: b}}",
                                TYPES(&type), (SgRunParams){ .device = device_of(state) },
                                BOUND("in", "out"));
        OK(sg_run_start(run, &last_error));
        uint8_t pixel = 0;
        OK(push_row(run, "in", &pixel, 1));
        OK(sg_run_pull(run, "out", &buffers[i], NULL, SG_FOREVER, &last_error));
        sg_run_destroy(&run);
        OK(sg_buffer_view_host(buffers[i], &views[i], &last_error));
    }
    const int32_t *rows = (const int32_t *)(views[0].data[0] + sizeof(SgTableHeader));
    assert_string_equal(sg_row_label(views[0].shape.row, &rows[0]), "bus");
    assert_string_equal(sg_row_label(views[0].shape.row, &rows[1]), "");
    assert_ptr_equal(views[0].shape.row, views[1].shape.row);
    SgRowType plain = *views[0].shape.row;
    assert_string_equal(sg_row_label(&plain, rows), "bus");
    plain.labels = (SgStrings){ 0 };
    assert_null(sg_row_label(&plain, rows));
    for (int i = 0; i < 2; i++)
        sg_buffer_unref(&buffers[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(a_prepared_result_is_handed_on_while_it_fits),
        ON_EACH_DEVICE(a_prepared_result_outlasts_its_frames),
        ON_EACH_DEVICE(ports_follow_the_wires_and_params_and_lists_change_live),
        cmocka_unit_test(a_wire_to_a_missing_port_is_reported_at_the_start),
        cmocka_unit_test(lists_are_checked_and_read_back),
        ON_EACH_DEVICE(only_pure_nodes_are_dropped_when_unread),
        cmocka_unit_test(a_value_keeps_the_place_of_its_image),
        ON_EACH_DEVICE(labels_travel_with_a_table_and_outlive_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
