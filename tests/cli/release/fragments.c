/* Runs the fragments of C in a release's docs, which test_release.py writes into .inc files. */
#include <assert.h>

#include <streamgraph/streamgraph.h>

#include "invert.inc"

static SgStatus configure_half(SgSetup *setup)
{
    SgShape *out = &setup->out[0];
    out->width /= 2;
    out->height /= 2;
#include "halve.inc"
    return SG_OK;
}

static SgStatus run_half(const SgJob *job)
{
    job->out[0]->data[0][0] = job->in[0]->data[0][0];
    return SG_OK;
}

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };
#define GRAY_TO_GRAY \
    .abi = SG_NODE_ABI, .inputs = &gray, .n_inputs = 1, .outputs = &gray, .n_outputs = 1
static const SgNodeType invert = { GRAY_TO_GRAY, .name = "invert", .describe = describe };
static const SgNodeType half = { GRAY_TO_GRAY, .name = "half", .configure = configure_half,
                                 .run_cpu = run_half };

static SgGraph *graph;
static SgRun *run;
static SgBuffer *result;
static SgError e;

static void start(const char *yaml)
{
    const SgNodeType *const types[] = { &invert, &half, NULL };
    assert(!sg_graph_load_string(&graph, yaml, types, &e) &&
           !sg_run_create(&run, graph, NULL, &e) && !sg_run_bind(run, "input", NULL, &e) &&
           !sg_run_bind(run, "out", NULL, &e) && !sg_run_start(run, &e));
}

static SgView pull(const char *sink)
{
    SgView view;
    assert(!sg_run_pull(run, sink, &result, NULL, SG_FOREVER, &e) &&
           !sg_buffer_view_host(result, &view, &e));
    return view;
}

static void end(void)
{
    sg_buffer_unref(&result);
    sg_run_destroy(&run);
    sg_graph_destroy(&graph);
}

static void tap_a_table(const char *path)
{
    bool failed;
    assert(!sg_graph_load_file(&graph, path, NULL, &e));
#include "tap.inc"
    assert(!failed && !sg_run_start(run, &e) && pull("parts.tap").shape.format == SG_FORMAT_TABLE);
    end();
}

static void push_a_tensor(void)
{
    static float floats[3 * 224 * 224] = { 7 };
    SgError error;
    start("nodes: {input: {type: source}, out: {type: sink, in: input}}");
#include "tensor.inc"
    assert(*(const float *)pull("out").data[0] == 7);
    end();
}

static void invert_and_halve(void)
{
    uint8_t pixels[] = { 10, 20, 30, 40 };
    const SgLoan frame = { .size = sizeof(frame),
                           .view = {
                               .shape = { .format = SG_FORMAT_GRAY8, .width = 2, .height = 2 },
                               .data = { pixels },
                               .stride = { 2 } } };
    start("nodes: {input: {type: source}, a: {type: invert, in: input}, b: {type: half, in: a},"
          " out: {type: sink, in: b}}");
    assert(!sg_run_push(run, "input", &frame, SG_FOREVER, &e));
    const SgView view = pull("out");
    assert(view.shape.width == 1 && view.data[0][0] == 245);
    end();
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    tap_a_table(argv[1]);
    push_a_tensor();
    invert_and_halve();
    return 0;
}
