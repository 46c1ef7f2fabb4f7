/* Loads a graph, and takes a small frame through it. Its sources and sinks are bound, so it touches
 * no file. Form feeds divide the input into the graph, a file that it can include as "101", and
 * overrides. Any other file that it names is read only if it is regular, and within the limits. */
#include "tests/fuzz/fuzz.h"

enum {
    WIDTH = 21,
    HEIGHT = 18,
    INCLUDED = 101, /* a descriptor, and so a file beside the graph's own */
};

static bool is_quick(const SgNodeInfo *node)
{
    /* A resize may be asked for any size, which is slow and not wrong. Its params start with it. */
    const int *size = node->params;
    return strcmp(node->type->name, "resize") != 0 || (size[0] < 128 && size[1] < 128);
}

static void run_frame(SgRun *run, const SgGraph *graph, size_t choice)
{
    static const SgFormat formats[] = { SG_FORMAT_GRAY8, SG_FORMAT_RGB, SG_FORMAT_GRAY16,
                                        SG_FORMAT_NV12 };
    static _Alignas(4) uint8_t pixels[4 * WIDTH * HEIGHT];
    for (size_t i = 0; i < sizeof(pixels); i++)
        pixels[i] = (uint8_t)(i * i / 7);
    const SgLoan frame = { .view = { .shape = { formats[choice % 4], WIDTH, HEIGHT },
                                     .data = { pixels, pixels },
                                     .stride = { 64, 64 } } };
    SgError error;
    SgNodeInfo node = { 0 };
    for (int i = 0; sg_graph_describe_node(graph, i, &node); i++)
        if (node.activity == SG_ACTIVITY_RUNS &&
            (!is_quick(&node) || (!(node.type->n_inputs && node.type->n_outputs) &&
                                  !succeeded(sg_run_bind(run, node.name, NULL, &error), &error))))
            return;
    if (!succeeded(sg_run_start(run, &error), &error))
        return;
    for (int i = 0; sg_graph_describe_node(graph, i, &node); i++)
        if (node.activity == SG_ACTIVITY_RUNS && !node.type->n_inputs)
            succeeded(sg_run_push(run, node.name, &frame, SG_FOREVER, &error), &error);
    if (!succeeded(sg_run_drain(run, SG_FOREVER, &error), &error))
        return;
    FILE *nowhere = fopen("/dev/null", "we");
    for (SgPlanFormat format = SG_PLAN_TEXT; format <= SG_PLAN_PTX; format++)
        succeeded(sg_run_write_plan(run, format, nowhere, &error), &error);
    fclose(nowhere);
}

typedef struct Piece {
    const uint8_t *data;
    size_t size;
} Piece;

static Piece take_piece(Piece *rest)
{
    const uint8_t *feed = rest->size ? memchr(rest->data, '\f', rest->size) : NULL;
    const Piece piece = { rest->data, feed ? (size_t)(feed - rest->data) : rest->size };
    rest->data += piece.size + !!feed;
    rest->size -= piece.size + !!feed;
    return piece;
}

static bool load(SgGraph **graph, Piece rest)
{
    const Piece own = take_piece(&rest), included = take_piece(&rest);
    const int descriptor = memfd_create("included", 0);
    require(write(descriptor, included.data, included.size) == (ssize_t)included.size &&
            dup2(descriptor, INCLUDED) == INCLUDED && !close(descriptor));
    SgError error;
    if (!succeeded(sg_graph_load_file(graph, as_file(own.data, own.size), NULL, &error), &error))
        return false;
    while (rest.size) {
        const Piece override = take_piece(&rest);
        char *key = strndup((const char *) override.data, override.size),
             *equals = strchr(key, '=');
        if (equals) {
            *equals = '\0';
            succeeded(sg_graph_set(*graph, key, equals + 1, &error), &error);
        }
        free(key);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SgGraph *graph = NULL;
    SgRun *run = NULL;
    SgError error;
    const SgRunParams params = { .device = size / 4 % 2 ? "cpu" : "sim",
                                 .threads = 1,
                                 .in_flight = 1 };
    if (load(&graph, (Piece){ data, size }) &&
        succeeded(sg_run_create(&run, graph, &params, &error), &error))
        run_frame(run, graph, size);
    sg_run_destroy(&run);
    sg_graph_destroy(&graph);
    return 0;
}
