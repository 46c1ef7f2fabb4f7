/* `when` and `every` on any node. Random graphs give what a plain model of them does, wherever
 * their nodes are placed, and what is held back costs nothing. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/run/run.h"
#include "tests/support/graphs.h"
#include "tests/support/usage.h"

enum {
    MOST_NODES = 16,
    SINKS = 3,
    FRAMES = 48, /* enough for each slot to build its replays, and to use them */
    WIDTH = 19,
    HEIGHT = 3,
    PIXELS = WIDTH * HEIGHT,
};

static const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) },
                    scalar = { .name = "scalar",
                               .formats = SG_FORMAT_BIT(SG_FORMAT_SCALAR),
                               .flags = SG_PORT_STORED_ONCE };
static const SgPort spare_and_choice[] = {
    { .name = "a", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) },
    { .name = "b", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8), .flags = SG_PORT_MAY_BE_HELD_BACK },
};

static atomic_int bumps;

static void add_to_pixels(const SgView *to, const SgView *from, int amount)
{
    for (int y = 0; y < to->shape.height; y++)
        for (int x = 0; x < to->shape.width; x++)
            to->data[0][y * to->stride[0] + x] =
                (uint8_t)(from->data[0][y * from->stride[0] + x] + amount);
}

static SgStatus run_bumps(const SgJob *job)
{
    for (; job; job = job->next ? job->next : job->next_in_batch, bumps++)
        add_to_pixels(job->out[0], job->in[0], 5);
    return SG_OK;
}

static SgStatus allow_batches(SgSetup *setup)
{
    setup->max_batch = 3;
    return SG_OK;
}

static SgStatus prepare_one_kind(SgPreparation *preparation)
{
    preparation->prepared = &bumps;
    return SG_OK;
}

static SgStatus run_prefer(const SgJob *job)
{
    add_to_pixels(job->out[0], job->in[job->in[1]->data[0] ? 1 : 0], 0);
    return SG_OK;
}

static SgStatus run_passes(const SgJob *job)
{
    const int32_t passes = job->in[0]->data[0][0] % 3;
    memcpy(job->out[0]->data[0], &passes, sizeof(passes));
    return SG_OK;
}

static const SgNodeType *const types[] = {
    &(const SgNodeType){ TEST_FILTER(&gray, &gray, run_bumps), .name = "bump",
                         .fusions = &(const SgFusion){ { "bump" }, run_bumps, NULL, run_bumps },
                         .n_fusions = 1 },
    &(const SgNodeType){ TEST_FILTER(&gray, &gray, run_bumps), .name = "batched",
                         .configure = allow_batches, .prepare = prepare_one_kind },
    &(const SgNodeType){ TEST_FILTER(&gray, &scalar, run_passes), .name = "passes" },
    &(const SgNodeType){ .abi = SG_NODE_ABI,
                         .name = "prefer",
                         .inputs = spare_and_choice,
                         .n_inputs = 2,
                         .outputs = &gray,
                         .n_outputs = 1,
                         .run_cpu = run_prefer,
                         .run_sim = run_prefer },
    NULL,
};

typedef enum Kind {
    SOURCE,
    SINK,
    BUMP,
    BATCHED,
    HISTORY,
    VIEW,
    BLUR,
    INVERT,
    MIX,
    PREFER,
    ABSDIFF,
    KINDS,
} Kind;

static const struct {
    const char *keys, *first_input;
} written_as[KINDS] = {
    [SOURCE] = { "source", NULL },
    [SINK] = { "sink", "value" },
    [BUMP] = { "bump", "image" },
    [BATCHED] = { "batched", "image" },
    [HISTORY] = { "history", "image" },
    [VIEW] = { "crop", "image" },
    [BLUR] = { "blur-gray, size: 1", "image" },
    [INVERT] = { "expr, value: 255 - a", "a" },
    [MIX] = { "mix", "a" },
    [PREFER] = { "prefer", "a" },
    [ABSDIFF] = { "absdiff", "a" },
};

typedef struct Node {
    Kind kind;
    int a, b, when; /* earlier nodes; `when` is -1, or the one whose first pixel decides */
    int every;
    bool has_value, has_run;
    uint8_t pixels[PIXELS];
} Node;

typedef struct Case {
    char yaml[8192];
    Node nodes[MOST_NODES + SINKS];
    int n_nodes;
    int bumps;
} Case;

__attribute__((format(printf, 2, 3))) static void write_yaml(Case *test, const char *format, ...)
{
    const size_t used = strlen(test->yaml);
    va_list args;
    va_start(args, format);
    vsnprintf(test->yaml + used, sizeof(test->yaml) - used, format, args);
    va_end(args);
}

/* Mostly the latest, which makes the chains that can be fused. */
static int pick_input(int images)
{
    return random_next() % 2 ? images - 1 : random_between(0, images - 1);
}

static void add_node(Case *test, Kind kind, int images, const char *const *places)
{
    const int index = test->n_nodes++;
    Node *node = &test->nodes[index];
    *node = (Node){ kind, .when = -1, .every = random_next() % 6 ? 1 : random_between(2, 4) };
    if (kind != SOURCE && random_next() % 5 == 0)
        node->when = random_between(0, images - 1);
    bool is_written = false;
    for (int i = 0; i < index; i++)
        is_written |= test->nodes[i].when == node->when;
    if (node->when >= 0 && !is_written)
        write_yaml(test, "  w%d: {type: passes, in: n%d, device: '%s'}\n", node->when, node->when,
                   places[random_between(0, 2)]);
    write_yaml(test, "  n%d: {type: %s, every: %d", index, written_as[kind].keys, node->every);
    if (kind != SOURCE) {
        node->a = node->b = pick_input(images);
        write_yaml(test, ", in: {%s: n%d", written_as[kind].first_input, node->a);
        if (kind >= MIX)
            write_yaml(test, ", b: n%d", node->b = pick_input(images));
        if (node->when >= 0)
            write_yaml(test, ", when: w%d", node->when);
        write_yaml(test, "}");
    }
    if (kind > SINK && random_next() % 3 == 0)
        write_yaml(test, ", device: '%s'", places[random_between(0, 2)]);
    write_yaml(test, "}\n");
}

static void make_case(Case *test, const char *const *places)
{
    const int images = random_between(2, MOST_NODES);
    *test = (Case){ .yaml = "nodes:\n" };
    add_node(test, SOURCE, 0, places);
    while (test->n_nodes < images) {
        const Kind latest = test->nodes[test->n_nodes - 1].kind;
        const bool repeats = latest != SOURCE && random_next() % 3 == 0;
        add_node(test, repeats ? latest : (Kind)random_between(BUMP, KINDS - 1), test->n_nodes,
                 places);
    }
    for (int i = 0; i < SINKS; i++)
        add_node(test, SINK, images, places);
}

static int model_pixel(const Node *node, const Node *a, const Node *b, int i)
{
    switch (node->kind) {
    case BUMP:
    case BATCHED:
        return a->pixels[i] + 5;
    case HISTORY:
        return (node->has_run ? 5 * node->pixels[i] : 100) + a->pixels[i];
    case INVERT:
        return 255 - a->pixels[i];
    case MIX:
        return 3 * a->pixels[i] + b->pixels[i] + 1;
    case PREFER:
        return (b->has_value ? b : a)->pixels[i];
    case ABSDIFF:
        return abs(a->pixels[i] - b->pixels[i]);
    default:
        return a->pixels[i];
    }
}

static void model_frame(Case *test, int frame, const uint8_t *input)
{
    memcpy(test->nodes->pixels, input, PIXELS);
    test->nodes->has_value = frame % test->nodes->every == 0;
    for (Node *node = test->nodes + 1; node < test->nodes + test->n_nodes; node++) {
        const Node *a = &test->nodes[node->a], *b = &test->nodes[node->b],
                   *when = node->when < 0 ? NULL : &test->nodes[node->when];
        node->has_value = frame % node->every == 0 && a->has_value &&
                          (b->has_value || node->kind == PREFER) &&
                          (!when || (when->has_value && when->pixels[0] % 3));
        for (int i = 0; i < PIXELS && node->has_value; i++)
            node->pixels[i] = (uint8_t)model_pixel(node, a, b, i);
        node->has_run |= node->has_value;
        test->bumps += node->has_value && (node->kind == BUMP || node->kind == BATCHED);
    }
}

/* Returns whether the result is as the model has it. */
static bool pull_like(SgRun *run, const char *sink, const Node *model)
{
    SgBuffer *buffer;
    const SgStatus status = sg_run_pull(run, sink, &buffer, NULL, SG_FOREVER, &last_error);
    if (status == SG_SKIP)
        return !model->has_value;
    OK(status);
    SgView view;
    OK(sg_buffer_view_host(buffer, &view, &last_error));
    bool same = model->has_value;
    for (ptrdiff_t y = 0; y < HEIGHT; y++)
        same &= !memcmp(view.data[0] + y * view.stride[0], model->pixels + y * WIDTH, WIDTH);
    sg_buffer_unref(&buffer);
    return same;
}

static void try_case(Case *test, SgRunParams params, uint64_t seed)
{
    static uint8_t inputs[FRAMES][PIXELS];
    char sinks[SINKS][16];
    random_fill(inputs, sizeof(inputs));
    SgRun *run = create_run(test->yaml, types, params, BOUND("n0"));
    for (int i = 0; i < SINKS; i++) {
        snprintf(sinks[i], sizeof(sinks[i]), "n%d", test->n_nodes - SINKS + i);
        OK(sg_run_bind(run, sinks[i], &(SgBindParams){ .flags = SG_BIND_TELL_HELD_BACK },
                       &last_error));
    }
    bumps = 0;
    OK(sg_run_start(run, &last_error));
    for (int pushed = 0, pulled = 0; pulled < FRAMES; pulled++) {
        for (; pushed < FRAMES && pushed - pulled < params.in_flight; pushed++) {
            const SgLoan loan = gray_loan(inputs[pushed], WIDTH, HEIGHT);
            OK(sg_run_push(run, "n0", &loan, SG_FOREVER, &last_error));
        }
        model_frame(test, pulled, inputs[pulled]);
        for (int i = 0; i < SINKS; i++)
            if (!pull_like(run, sinks[i], &test->nodes[test->n_nodes - SINKS + i]))
                fail_msg("seed %" PRIu64 ": %s differs in frame %d of\n%s", seed, sinks[i], pulled,
                         test->yaml);
    }
    sg_run_destroy(&run);
    if (bumps != test->bumps)
        fail_msg("seed %" PRIu64 ": %d calls and not %d in\n%s", seed, bumps, test->bumps,
                 test->yaml);
}

static void random_graphs_follow_the_model(void **state)
{
    static Case test;
    const char *device = device_of(state);
    const bool on_cpu = !strcmp(device, "cpu");
    const char *const places[] = { "cpu", device, on_cpu ? "cpu" : "sim:1" };
    SgRun *keeper = create_run(CHAIN("type: crop"), NULL, (SgRunParams){ .device = device }, NULL);
    for (int i = 0; i < repetitions(strcmp(device, "cuda") ? 300 : 100); i++) {
        const uint64_t seed = random_restart((uint64_t)i * 1000);
        make_case(&test, places);
        try_case(&test,
                 (SgRunParams){ .device = device,
                                .memory = i % 7 == 0 ? "mapped" : NULL,
                                .threads = 1 + i % 3,
                                .in_flight = 1 + i % 5,
                                .no_fuse = i % 4 == 0,
                                .time_steps = i % 11 == 0 },
                 seed);
    }
    /* It has saved making a CUDA context for each case. */
    sg_run_destroy(&keeper);
}

static const SgDriver *real_driver;
static atomic_int waits;

static SgStatus count_wait(SgQueue *queue, SgError *error)
{
    waits++;
    return real_driver->mark(queue, error);
}

/* Of 12 frames, 4 pass. Each of those takes two copies and one wait, and the others none. */
static void check_cost(const char *device, const char *keys)
{
    static uint8_t pixels[] = { 1, 0, 0 };
    static SgDriver counting;
    char yaml[400];
    snprintf(yaml, sizeof(yaml),
             "nodes: {in: {type: source}, due: {type: passes, in: in, device: cpu}, soft: {type: "
             "blur-gray, %s}, out: {type: sink, in: soft}}",
             keys);
    SgRun *run = create_run(yaml, types, (SgRunParams){ .device = device, .in_flight = 1 },
                            BOUND("in", "out"));
    SgBackend *backend = run->services.devices.backends[1];
    counting = *(real_driver = backend->driver);
    counting.mark = count_wait;
    backend->driver = &counting;
    waits = 0;
    OK(sg_run_start(run, &last_error));
    for (int frame = 0; frame < 12; frame++) {
        uint8_t result;
        OK(push_row(run, "in", &pixels[frame % 3], 1));
        if (frame % 3 == 0)
            assert_int_equal(pull_gray(run, "out", &result), frame);
    }
    OK(sg_run_finish(run, &last_error));
    backend->driver = real_driver;
    assert_int_equal(stats_of(run).copies, 8);
    assert_int_equal(waits, 4);
    sg_run_destroy(&run);
}

static void what_is_held_back_costs_no_copy_and_no_wait(void **state)
{
    if (!strcmp(device_of(state), "cpu"))
        skip();
    check_cost(device_of(state), "in: in, every: 3");
    check_cost(device_of(state), "in: {image: in, when: due}");
}

/* A camera of which only frames 1, 3, 5 and so on get through. */
static SgStatus next_odd_frame(SgNode *node, SgArrival *arrival, SgError *error)
{
    static uint8_t pixel;
    (void)node, (void)error;
    arrival->loan = gray_loan(&pixel, 1, 1);
    arrival->dropped = 1;
    return SG_OK;
}

static void dropped_frames_starve_nothing(void **state)
{
    (void)state;
    const SgNodeType camera = { TEST_SOURCE(&gray, next_odd_frame), .name = "camera" };
    SgRun *run = create_run("nodes: {in: {type: camera}, out: {type: sink, in: in, every: 4}}",
                            TYPES(&camera), (SgRunParams){ .device = "cpu" }, BOUND("out"));
    OK(sg_run_start(run, &last_error));
    for (int frame = 1; frame < 40; frame += 4)
        assert_int_equal(pull_gray(run, "out", &(uint8_t){ 0 }), frame);
    sg_run_destroy(&run);
}

static char calls[16];

/* A capital for a frame that its condition lets through. */
static SgStatus note_call(const SgJob *job)
{
    calls[strlen(calls)] = (char)((job->held_back ? 'a' : 'A') + job->in[0]->data[0][0]);
    return SG_OK;
}

static void a_sink_with_a_condition_port_never_lacks_a_value(void **state)
{
    static uint8_t pixels[] = { 0, 1, 2, 3, 4, 5, 6 };
    const SgPort inputs[] = { gray,
                              { "gate", scalar.formats, SG_PORT_OPTIONAL | SG_PORT_CONDITION } };
    const SgNodeType sink = { SG_NODE_ABI,      SG_NODE_ORDERED, "notes",
                              .inputs = inputs, .n_inputs = 2,   .run_cpu = note_call };
    SgRun *run = create_run(
        "nodes: {in: {type: source}, due: {type: passes, in: in}, some: {type: blur-gray, "
        "in: in, size: 1, every: 2}, out: {type: notes, in: {image: some, when: due}}}",
        TYPES(&sink, types[2]), (SgRunParams){ .device = device_of(state) }, BOUND("in"));
    memset(calls, 0, sizeof(calls));
    OK(sg_run_start(run, &last_error));
    for (int i = 0; i < SG_COUNT(pixels); i++)
        OK(push_row(run, "in", &pixels[i], 1));
    OK(sg_run_finish(run, &last_error));
    assert_string_equal(calls, "aCEg");
    sg_run_destroy(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(random_graphs_follow_the_model),
        ON_EACH_DEVICE(what_is_held_back_costs_no_copy_and_no_wait),
        ON_EACH_DEVICE(a_sink_with_a_condition_port_never_lacks_a_value),
        cmocka_unit_test(dropped_frames_starve_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
