/* The loop that a C program would write, for python.py to time beside the package. */
#include <streamgraph/streamgraph.h>

SgRun *peer_open(const char *path, const char *device);
int peer_run(SgRun *run, uint8_t *const *frames, int count, int width, int height, int depth,
             void *stream);
void peer_close(SgRun *run);

/* Frames and masks stay on `device`. Returns NULL after printing an error. */
SgRun *peer_open(const char *path, const char *device)
{
    const SgRunParams params = { .device = device };
    SgGraph *graph = NULL;
    SgRun *run = NULL;
    SgError error;
    if (sg_graph_load_file(&graph, path, NULL, &error) ||
        sg_run_create(&run, graph, &params, &error) || sg_run_bind(run, "photo", NULL, &error) ||
        sg_run_bind(run, "out", &(SgBindParams){ sizeof(SgBindParams), sg_run_device(run, NULL) },
                    &error) ||
        sg_run_start(run, &error)) {
        fprintf(stderr, "%s\n", error.message);
        sg_run_destroy(&run);
    }
    sg_graph_destroy(&graph);
    return run;
}

/* Keeps up to `depth` RGB frames under way. Returns 0, or else prints an error. */
int peer_run(SgRun *run, uint8_t *const *frames, int count, int width, int height, int depth,
             void *stream)
{
    SgLoan loan = { .view = { .shape = { SG_FORMAT_RGB, width, height },
                              .device = sg_run_device(run, NULL),
                              .stride = { 3 * width } },
                    .stream = stream };
    SgError error = { 0 };
    SgStatus status = SG_OK;
    for (int pushed = 0, pulled = 0; !status && pulled < count; pulled++) {
        for (; !status && pushed < count && pushed - pulled < depth; pushed++) {
            loan.view.data[0] = frames[pushed];
            status = sg_run_push(run, "photo", &loan, SG_FOREVER, &error);
        }
        SgBuffer *mask = NULL;
        status = status ? status : sg_run_pull(run, "out", &mask, NULL, SG_FOREVER, &error);
        sg_buffer_unref(&mask);
    }
    if (status)
        fprintf(stderr, "%s\n", error.message);
    return status;
}

void peer_close(SgRun *run)
{
    sg_run_destroy(&run);
}
