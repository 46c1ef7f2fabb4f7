/* Running the installed graphs on their drawn patterns, on the GPU and the CPU side by side. */
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "check.h"

enum {
    FRAMES = 12, /* enough for motion and tracks, and fewer than a run lets wait unpulled */
    MOST_TAPS = 16,
    MOST_KEY_BYTES = 256,
};

typedef struct Taps {
    char keys[MOST_TAPS][MOST_KEY_BYTES];
    const char *names[MOST_TAPS + 1];
    int count;
} Taps;

/* Each probe takes the graphs that need the same library. */
typedef enum Group {
    GROUP_PLAIN,
    GROUP_MODEL,
    GROUP_BARCODE,
    GROUPS,
} Group;

static Group group_of(const char *path)
{
    SgGraph *graph = NULL;
    SgNodeInfo node;
    Group group = GROUP_PLAIN;
    const bool loaded = !sg_graph_load_file(&graph, path, NULL, NULL);
    for (int i = 0; loaded && sg_graph_describe_node(graph, i, &node); i++)
        group = !strcmp(node.type->name, "infer")     ? GROUP_MODEL
                : !strcmp(node.type->name, "barcode") ? GROUP_BARCODE
                                                      : group;
    sg_graph_destroy(&graph);
    return group;
}

/* The samples' arithmetic is exact, so even these graphs have to give the same bytes. */
static SgStatus give_models(SgGraph *graph, SgError *error)
{
    SgNodeInfo node;
    for (int i = 0; sg_graph_describe_node(graph, i, &node); i++) {
        const bool detects = !strcmp(node.type->name, "detect");
        if (!detects && strcmp(node.type->name, "classify") != 0)
            continue;
        char key[MOST_KEY_BYTES];
        snprintf(key, sizeof(key), "%s.model", node.input_node);
        SG_TRY(sg_graph_set(graph, key, detects ? "detector.onnx" : "classifier.onnx", error));
        snprintf(key, sizeof(key), "%s.preset", node.input_node);
        SG_TRY(sg_graph_set(graph, key, detects ? "yolox" : "imagenet", error));
    }
    return SG_OK;
}

static void note_tap(Taps *taps, const SgNodeInfo *sink)
{
    char *key = taps->keys[taps->count];
    snprintf(key, MOST_KEY_BYTES, "%s%s%s.tap", sink->input_node, sink->input_port ? "." : "",
             sink->input_port ? sink->input_port : "");
    for (int i = 0; i < taps->count; i++)
        if (!strcmp(taps->keys[i], key))
            return;
    taps->names[taps->count++] = key;
}

/* What each sink would write comes to us instead, so nothing is written or sent. */
static SgStatus tap_sinks(SgGraph *graph, Taps *taps, SgError *error)
{
    SgNodeInfo node;
    for (int i = 0; taps->count < MOST_TAPS && sg_graph_describe_node(graph, i, &node); i++)
        if (!node.type->n_outputs && node.activity == SG_ACTIVITY_RUNS)
            note_tap(taps, &node);
    SG_TRY(sg_graph_mute_sinks(graph, error));
    for (int i = 0; i < taps->count; i++)
        SG_TRY(sg_graph_set(graph, taps->names[i], "", error));
    return SG_OK;
}

static bool same_cell(SgCell a, SgCell b)
{
    return a.text ? a.length == b.length && !memcmp(a.text, b.text, a.length)
                  : a.number == b.number || (isnan(a.number) && isnan(b.number));
}

/* Neither the padding of a row nor the unused room of a table holds anything. */
static bool same_rows(SgRows a, SgRows b)
{
    bool same = a.type == b.type && a.count == b.count && a.overflowed == b.overflowed;
    for (size_t row = 0; same && row < a.count; row++)
        for (const SgColumn *column = a.type->columns; column < a.type->columns + a.type->n_columns;
             column++)
            same &= same_cell(sg_cell_read(column, a.data + row * a.type->bytes),
                              sg_cell_read(column, b.data + row * b.type->bytes));
    return same;
}

static bool same_value(const SgBuffer *one, const SgBuffer *other)
{
    SgView a, b;
    if (!one || !other)
        return one == other;
    if (sg_buffer_view_host(one, &a, NULL) || sg_buffer_view_host(other, &b, NULL) ||
        a.shape.format != b.shape.format || a.shape.width != b.shape.width ||
        a.shape.height != b.shape.height)
        return false;
    if (a.shape.format == SG_FORMAT_TABLE || a.shape.format == SG_FORMAT_RECORD)
        return same_rows(sg_view_rows(&a), sg_view_rows(&b));
    bool same = true;
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&a.shape, plane, &row_bytes, &rows); plane++)
        for (int y = 0; y < rows; y++)
            same &= !memcmp(a.data[plane] + y * a.stride[plane],
                            b.data[plane] + y * b.stride[plane], row_bytes);
    return same;
}

/* Gives SG_END after the last frame of both. */
static SgStatus compare_next(SgRun *const runs[2], const char *tap, SgError *error)
{
    SgBuffer *values[2] = { NULL };
    SgStatus pulled[2] = { SG_OK };
    int64_t frame = 0;
    for (int i = 0; i < 2 && pulled[0] >= 0; i++)
        pulled[i] = sg_run_pull(runs[i], tap, &values[i], &frame, SG_FOREVER, error);
    const bool same = pulled[0] == pulled[1] && same_value(values[0], values[1]);
    sg_buffer_unref(&values[0]);
    sg_buffer_unref(&values[1]);
    if (pulled[0] < 0 || pulled[1] < 0)
        return error->status;
    if (!same)
        return sg_error_set(error, SG_ERROR_DEVICE, "%.*s differs from the CPU's in frame %d",
                            (int)(strlen(tap) - strlen(".tap")), tap, (int)frame);
    return pulled[0] == SG_END ? SG_END : SG_OK;
}

static SgStatus compare_runs(SgGraph *graph, const char *gpu, SgError *error)
{
    Taps taps = { .count = 0 };
    SG_TRY(give_models(graph, error));
    SG_TRY(tap_sinks(graph, &taps, error));
    SgRun *runs[2] = { NULL };
    SgStatus status = start_graph(&runs[0], graph, "cpu", taps.names, FRAMES, error);
    if (!status)
        status = start_graph(&runs[1], graph, gpu, taps.names, FRAMES, error);
    for (int i = 0; !status && i < taps.count; i++) {
        while (!(status = compare_next(runs, taps.names[i], error)))
            continue;
        status = status == SG_END ? SG_OK : status;
    }
    sg_run_destroy(&runs[0]);
    sg_run_destroy(&runs[1]);
    return status;
}

Verdict compare_graph(const char *name, const char *gpu, SgError *note)
{
    char path[PATH_MAX];
    SgGraph *graph = NULL;
    const bool same = !sg_graph_find_installed(name, path, sizeof(path), note) &&
                      !sg_graph_load_file(&graph, path, NULL, note) &&
                      !compare_runs(graph, gpu, note);
    sg_graph_destroy(&graph);
    if (!same)
        sg_error_prefix(note, "%s", name);
    return same ? VERDICT_OK : VERDICT_FAILED;
}

static Verdict compare_chosen(const glob_t *files, Group group, const char *gpu, SgError *note)
{
    int count = 0, wrong = 0;
    SgError first = { 0 };
    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *name = strrchr(files->gl_pathv[i], '/') + 1;
        if (group_of(files->gl_pathv[i]) != group)
            continue;
        /* This stays if the process goes no further. */
        sg_error_set(note, SG_OK, "in %s", name);
        SgError difference;
        if (compare_graph(name, gpu, &difference) != VERDICT_OK && !wrong++)
            first = difference;
        count++;
    }
    if (wrong)
        sg_error_set(note, SG_OK, "%d of %d are wrong on %s, such as %s", wrong, count, gpu,
                     first.message);
    else
        sg_error_set(note, SG_OK, "all %d give the same bytes on %s as on the CPU", count, gpu);
    return count && !wrong ? VERDICT_OK : VERDICT_FAILED;
}

static Verdict compare_installed(const Probe *probe, const char *gpu, SgError *note)
{
    char folder[PATH_MAX];
    glob_t files;
    if (sg_graph_find_installed(NULL, folder, sizeof(folder) - sizeof("/*.yaml"), note))
        return VERDICT_FAILED;
    /* This run lasts, so that CUDA starts only once. It also shows whether the library is there. */
    SgRun *run;
    const SgStatus status = start_yaml(&run, gpu, (const char *[]){ "in", NULL }, note,
                                       "nodes: {in: {type: source}%s}", probe->subject);
    memcpy(folder + strlen(folder), "/*.yaml", sizeof("/*.yaml"));
    if (glob(folder, 0, NULL, &files))
        files.gl_pathc = 0;
    const Verdict verdict =
        status ? VERDICT_MISSING : compare_chosen(&files, (Group)(probe - graph_probes), gpu, note);
    globfree(&files);
    sg_run_destroy(&run);
    return verdict;
}

const Probe graph_probes[] = {
    [GROUP_PLAIN] = { "graphs", compare_installed, NEED_GPU, .subject = "" },
    [GROUP_MODEL] = { "graphs with a model", compare_installed, NEED_GPU,
                      .subject = ", input: {type: tensor, in: in}, net: {type: infer, in: input, "
                                 "model: detector.onnx}",
                      .advice = "not compared, for want of ONNX Runtime" },
    [GROUP_BARCODE] = { "graphs with barcodes", compare_installed, NEED_GPU,
                        .subject = ", codes: {type: barcode, in: in}",
                        .advice = "not compared, for want of zxing-cpp" },
    [GROUPS] = { .title = NULL },
};
