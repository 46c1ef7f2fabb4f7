#include "tests/support/graphs.h"

#include <string.h>

#define GRAY8 SG_FORMAT_BIT(SG_FORMAT_GRAY8)
#define EACH_PIXEL(view)                           \
    for (int y = 0; y < (view)->shape.height; y++) \
        for (int x = 0; x < (view)->shape.width; x++)
#define AT(view) (view)->data[0][y * (view)->stride[0] + x]
#define PORTS(in, out, function)                                                    \
    .abi = SG_NODE_ABI, .inputs = (in), .n_inputs = SG_COUNT(in), .outputs = (out), \
    .n_outputs = SG_COUNT(out), .run_cpu = (function), .run_sim = (function)

static const SgPort one[] = { { .name = "image", .formats = GRAY8 } };
static const SgPort two[] = { { .name = "a", .formats = GRAY8 },
                              { .name = "b", .formats = GRAY8 } };
static const SgPort prongs[] = { { .name = "plus", .formats = GRAY8, .flags = SG_PORT_OPTIONAL },
                                 { .name = "minus", .formats = GRAY8, .flags = SG_PORT_OPTIONAL } };
static const SgPort table[] = { { .name = "table", .formats = SG_FORMAT_BIT(SG_FORMAT_TABLE) } };

static SgStatus run_mix(const SgJob *job)
{
    EACH_PIXEL (job->out[0])
        AT(job->out[0]) = (uint8_t)(3 * AT(job->in[0]) + AT(job->in[1]) + 1);
    return SG_OK;
}

static SgStatus run_fork(const SgJob *job)
{
    for (int port = 0; port < 2; port++)
        if (job->out[port])
            EACH_PIXEL (job->in[0])
                AT(job->out[port]) = (uint8_t)(AT(job->in[0]) + (port ? -1 : 1));
    return SG_OK;
}

static SgStatus configure_history(SgSetup *setup)
{
    setup->kept_bytes = (size_t)setup->in[0]->width * (size_t)setup->in[0]->height;
    return SG_OK;
}

static SgStatus run_history(const SgJob *job)
{
    uint8_t *kept = job->kept;
    EACH_PIXEL (job->in[0]) {
        *kept = AT(job->out[0]) = (uint8_t)((job->kept_is_new ? 100 : 5 * *kept) + AT(job->in[0]));
        kept++;
    }
    return SG_OK;
}

typedef struct Counted {
    int32_t x;
    float half;
} Counted;

static SgStatus configure_count(SgSetup *setup)
{
    static const SgColumn columns[] = { { "x", SG_COLUMN_INT32, offsetof(Counted, x) },
                                        { "half", SG_COLUMN_FLOAT, offsetof(Counted, half) } };
    static const SgRowType row = { columns, 2, sizeof(Counted) };
    setup->out[0] = (SgShape){ .format = SG_FORMAT_TABLE, .height = 4, .row = &row };
    return SG_OK;
}

static SgStatus run_count(const SgJob *job)
{
    SgTableHeader *header = (SgTableHeader *)job->out[0]->data[0];
    *header = (SgTableHeader){ 0 };
    for (int x = 0; x < job->in[0]->shape.width; x++)
        if (job->in[0]->data[0][x] && header->found++ < 4)
            ((Counted *)(header + 1))[header->count++] =
                (Counted){ x, (float)job->in[0]->data[0][x] / 2 };
    return SG_OK;
}

static SgStatus run_fail(const SgJob *job)
{
    if (job->frame == *(const int *)job->params)
        return sg_error_set(job->error, SG_ERROR_NODE, "as asked");
    EACH_PIXEL (job->in[0])
        AT(job->out[0]) = AT(job->in[0]);
    return SG_OK;
}

const SgNodeType *const test_types[] = {
    &(const SgNodeType){ PORTS(two, one, run_mix), .name = "mix" },
    &(const SgNodeType){ PORTS(one, prongs, run_fork), .name = "fork", .flags = SG_NODE_QUICK },
    &(const SgNodeType){ PORTS(one, one, run_history), .name = "history", .flags = SG_NODE_ORDERED,
                         .configure = configure_history },
    &(const SgNodeType){ PORTS(one, table, run_count), .name = "count",
                         .configure = configure_count },
    &(const SgNodeType){ PORTS(one, one, run_fail), .name = "fail",
                         .params = &(const SgParam){ .name = "at" }, .n_params = 1,
                         .params_size = sizeof(int) },
    NULL,
};

SgError last_error;

void assert_ok(SgStatus status, const char *file, int line)
{
    if (status)
        fail_msg("%s:%d: status %d: %s", file, line, status, status < 0 ? last_error.message : "");
}

void assert_error_has(const char *text)
{
    if (!strstr(last_error.message, text))
        fail_msg("\"%s\" is not in: %s", text, last_error.message);
}

SgRun *create_run(const char *yaml, const SgNodeType *const *types, SgRunParams params,
                  const char *const *bound)
{
    const SgNodeType *all[16] = { 0 };
    size_t count = COUNT(test_types) - 1;
    memcpy((void *)all, (const void *)test_types, sizeof(test_types));
    while (types && *types)
        all[count++] = *types++;
    SgGraph *graph;
    SgRun *run;
    OK(sg_graph_load_string(&graph, yaml, all, &last_error));
    OK(sg_run_create(&run, graph, &params, &last_error));
    sg_graph_destroy(&graph);
    for (; bound && *bound; bound++)
        OK(sg_run_bind(run, *bound, NULL, &last_error));
    return run;
}

SgRun *start_run(const char *yaml, SgRunParams params, const char *const *bound)
{
    SgRun *run = create_run(yaml, NULL, params, bound);
    OK(sg_run_start(run, &last_error));
    return run;
}

SgStatus never_run(const SgJob *job)
{
    return sg_error_set(job->error, SG_ERROR_NODE, "a source that lends its frames was run");
}

const char *device_of(void **state)
{
    if (!strcmp(*state, "cuda"))
        require_gpu();
    return *state;
}

SgLoan gray_loan(uint8_t *pixels, int width, int height)
{
    return (SgLoan){
        .view = { .shape = { SG_FORMAT_GRAY8, width, height },
                  .data = { pixels },
                  .stride = { width } },
    };
}

int64_t pull_gray(SgRun *run, const char *sink, uint8_t *pixels)
{
    SgBuffer *buffer;
    SgView view;
    int64_t frame;
    OK(sg_run_pull(run, sink, &buffer, &frame, SG_FOREVER, &last_error));
    OK(sg_buffer_view_host(buffer, &view, &last_error));
    EACH_PIXEL (&view)
        *pixels++ = AT(&view);
    sg_buffer_unref(&buffer);
    return frame;
}

SgStatus push_row(SgRun *run, const char *source, uint8_t *pixels, int width)
{
    const SgLoan loan = gray_loan(pixels, width, 1);
    return sg_run_push(run, source, &loan, SG_FOREVER, &last_error);
}

void count_release(void *atomic_counter)
{
    atomic_fetch_add((atomic_int *)atomic_counter, 1);
}

SgStatus push_counted(SgRun *run, uint8_t *pixels, int width, atomic_int *released, int timeout_ms)
{
    SgLoan loan = gray_loan(pixels, width, 1);
    loan.release = count_release;
    loan.opaque = released;
    return sg_run_push(run, "in", &loan, timeout_ms, &last_error);
}

SgStats stats_of(SgRun *run)
{
    SgStats stats = { 0 };
    sg_run_read_stats(run, &stats);
    return stats;
}
