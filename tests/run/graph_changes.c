/* Changing a graph after it was loaded, as a binding for another language does. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/graphs.h"

static const char INNER[] =
    "nodes: {in: {type: source}, mask: {type: binarize, in: in, level: 100},"
    " soft: {type: blur, in: mask}, out: {type: sink, in: soft, path: /nowhere/a.pgm}}";

static SgRun *run_of(SgGraph *graph, const char *device, const char *source, const char *sink)
{
    SgRun *run;
    OK(sg_run_create(&run, graph, &(SgRunParams){ sizeof(SgRunParams), device }, &last_error));
    OK(sg_run_bind(run, source, NULL, &last_error));
    OK(sg_run_bind(run, sink, NULL, &last_error));
    return run;
}

static void expect_mask(SgRun *run, const char *source, const char *sink, uint8_t middle)
{
    uint8_t pixels[] = { 10, 120, 250 }, mask[3];
    OK(push_row(run, source, pixels, 3));
    pull_gray(run, sink, mask);
    assert_memory_equal(mask, ((uint8_t[]){ 0, middle, 255 }), 3);
}

static void any_node_can_be_pulled_while_the_files_sinks_stay_off(void **state)
{
    const char *device = device_of(state);
    SgGraph *graph;
    OK(sg_graph_load_string(&graph, INNER, NULL, &last_error));
    OK(sg_graph_mute_sinks(graph, &last_error));
    OK(sg_graph_set(graph, "mask.tap", "", &last_error));
    SgNodeInfo node = { 0 };
    for (int i = 0; sg_graph_describe_node(graph, i, &node); i++)
        assert_int_equal(node.activity, i < 3 ? SG_ACTIVITY_RUNS : SG_ACTIVITY_IDLE);
    SgRun *run = run_of(graph, device, "in", "mask.tap");
    assert_int_equal(sg_run_bind(run, "out", NULL, &last_error), SG_ERROR_GRAPH);
    assert_error_has("\"out\" is not in this run");

    /* The run has been made, so it sees none of this. */
    OK(sg_graph_set(graph, "in.tap", "/nowhere/b.pgm", &last_error));
    OK(sg_graph_set(graph, "mask.tap.in", "in", &last_error));
    sg_graph_destroy(&graph);
    OK(sg_run_start(run, &last_error));
    expect_mask(run, "in", "mask.tap", 255);
    OK(sg_run_finish(run, &last_error));
    sg_run_destroy(&run);
}

static void an_included_param_changes_during_a_run(void **state)
{
    const char *device = device_of(state);
    char path[] = "/tmp/sg-included-XXXXXX", yaml[PATH_MAX];
    const int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, INNER, strlen(INNER)), strlen(INNER));
    close(descriptor);
    snprintf(yaml, sizeof(yaml),
             "nodes: {a: {type: graph, path: %s}, out: {type: sink, in: a.mask}}", path);
    SgGraph *graph;
    const SgStatus status = sg_graph_load_string(&graph, yaml, NULL, &last_error);
    unlink(path);
    OK(status);
    SgRun *run = run_of(graph, device, "a.in", "out");
    sg_graph_destroy(&graph);
    OK(sg_run_start(run, &last_error));
    expect_mask(run, "a.in", "out", 255);
    OK(sg_run_set(run, "a.mask.level", "200", &last_error));
    expect_mask(run, "a.in", "out", 0);
    static const char *const fixed[] = { "a.device", "a.mask.in", "a.mask.tap", "out.enabled" };
    for (size_t i = 0; i < COUNT(fixed); i++) {
        assert_int_equal(sg_run_set(run, fixed[i], "x", &last_error), SG_ERROR_USAGE);
        assert_error_has("cannot change during a run");
    }
    assert_int_equal(sg_run_set(run, "a.soft.size", "3", &last_error), SG_ERROR_GRAPH);
    assert_error_has("\"a.soft\" is not in this run");
    sg_run_destroy(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(any_node_can_be_pulled_while_the_files_sinks_stay_off),
        ON_EACH_DEVICE(an_included_param_changes_during_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
