/* Runs every built-in node in every input format and with every choice, alone and in each of its
 * fusions, and compares each device with one CPU thread that fuses nothing.
 *
 * All that it knows of a node comes from the descriptor, so few nodes need an edit here. Other
 * params are drawn from their ranges, and drawn again if the node refuses them. Each choice is
 * tried with a few of the formats, and under SG_SOAK=1 with all of them.
 *
 * "run_every_node PART PARTS" takes only a share of the nodes. PART counts from 0. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/graphs.h"

enum {
    FRAMES = 3,
    MOST_DRAWS = 100,
    FORMATS_PER_RETRY = 8,
    MOST_NODES = 32,
    MOST_CHOICES = 64,
    MOST_ENDS = MOST_NODES * SG_MAX_PORTS,
    LARGE_WIDTH = 1031,
    LARGE_HEIGHT = 411,
    TEMPLATE_SIDE = 24,
    SCENE_MARGIN = 100, /* for the places from which sources and frames see it */
};

/* What a graph has to exercise. */
typedef struct Goal {
    const SgNodeType *type;
    const SgFusion *fusion; /* NULL for the node alone */
    int input;
    SgFormat format;      /* of that input */
    const SgParam *param; /* a choice param, or NULL */
    int choice;
    bool large;  /* enough for threads to share a step */
    bool padded; /* the fourth channel is padding for certain, and not only by chance */
} Goal;

typedef struct Name {
    char text[64];
} Name;

/* A graph that was drawn for a goal. Its nodes are n0, n1 and so on, between in0... and out0... */
typedef struct Sample {
    const Goal *goal;
    int width, height;
    uint32_t flags;
    FILE *writer;
    char *yaml;
    int n_nodes, n_sources, n_sinks;
    SgFormat source_formats[MOST_ENDS];
} Sample;

typedef struct Outcome {
    char *values, *plan;
    size_t value_bytes, plan_bytes;
} Outcome;

static long part, parts = 1;
static char template_path[] = "/tmp/sg-template-XXXXXX";

static Name name_of(const char *prefix, int number)
{
    Name name;
    snprintf(name.text, sizeof(name.text), "%s%d", prefix, number);
    return name;
}

static bool is_image(SgFormat format)
{
    return SG_FORMAT_BIT(format) & SG_ANY_IMAGE;
}

static bool takes(const SgPort *port, SgFormat format)
{
    return port->formats & SG_FORMAT_BIT(format) && sg_format_info(format);
}

static bool is_named(const SgNodeType *type, const char *name)
{
    return !strcmp(type->name, name);
}

/* These need a model's output, good parts to learn from, or a module, which a program that links
 * the internals does not find. Tests of their own compare them on each device. */
static bool needs_more(const SgNodeType *type)
{
    return is_named(type, "anomaly") || is_named(type, "barcode") ||
           (type->n_inputs && type->inputs[0].formats == SG_FORMAT_BIT(SG_FORMAT_TENSOR));
}

static const SgNodeType *type_named(const char *name)
{
    const SgNodeType *const *type = sg_types_builtin();
    while (*type && strcmp((*type)->name, name) != 0)
        type++;
    assert_non_null(*type);
    return *type;
}

static int count_choices(const SgParam *param)
{
    int count = 0;
    while (param->type == SG_PARAM_CHOICE && param->choices[count])
        count++;
    return count;
}

/* Many numbers are sizes, which are of most interest when they are small or near the image's. */
static double draw_number(const Sample *sample, const SgParam *param)
{
    const double reach = random_next() % 2 ? 12 : sample->width;
    const bool limited = param->min != 0 || param->max != 0;
    const double low = limited ? fmax(param->min, fmin(-reach, param->max)) : -reach;
    const double high = limited ? fmin(param->max, fmax(reach, param->min)) : reach;
    return low + (high - low) * random_between(0, 1000) / 1000;
}

/* Two or four points of the image. */
static void draw_points(const Sample *sample)
{
    fputs("[", sample->writer);
    for (int left = 2 * random_between(1, 2); left--;)
        fprintf(sample->writer, "[%d, %d]%s", random_between(0, sample->width),
                random_between(0, sample->height), left ? ", " : "");
    fputs("]", sample->writer);
}

/* A descriptor does not say how long a list should be, so lists come from here. Of those for one
 * param, each is as likely as leaving the param out. A type that has none here may get points. */
static const struct {
    const char *type, *param, *value;
} lists[] = {
    { "warp", "matrix", "[0.9, 0.2, -3.5, -0.3, 1.1, 9]" },
    { "warp", "corners", "[[-5, 3], [90, 10.5], [120, 70], [4, 40]]" },
    { "caliper", "from", "[8, 12.5]" },
    { "caliper", "from", "[-20, 70]" },
    { "caliper", "to", "[90.5, 12.5]" },
    { "caliper", "to", "[30, 31]" },
    { "ground", "image", "[[20, 10], [90, 12], [120, 70], [4, 60]]" },
    { "ground", "world", "[[0, 20], [12, 20], [12, 0], [0, 0]]" },
    { "undistort", "camera", "[120, 110, 60, 30]" },
    { "undistort", "distortion", "[0.2, -0.05, 0.01, 0.02]" },
};

static void draw_list(const Sample *sample, const SgNodeType *type, const SgParam *param)
{
    const char *value = NULL;
    bool listed = false;
    for (int i = 0; i < SG_COUNT(lists); i++)
        listed |= !strcmp(lists[i].type, type->name);
    if (!listed && random_next() % 2) {
        fprintf(sample->writer, ", %s: ", param->name);
        draw_points(sample);
    }
    for (int i = 0, seen = 1; i < SG_COUNT(lists); i++)
        if (!strcmp(lists[i].type, type->name) && !strcmp(lists[i].param, param->name) &&
            !random_between(0, seen++))
            value = lists[i].value;
    if (value)
        fprintf(sample->writer, ", %s: %s", param->name, value);
}

static void draw_param(const Sample *sample, const SgNodeType *type, const SgParam *param)
{
    const bool chosen = param == sample->goal->param;
    if (!strcmp(param->name, "template"))
        fprintf(sample->writer, ", template: %s", template_path);
    if (param->type == SG_PARAM_STRING || (!chosen && param->initial && random_next() % 3 == 0))
        return;
    FILE *to = sample->writer;
    fprintf(to, ", %s: ", param->name);
    if (param->type == SG_PARAM_CHOICE) {
        fputs(param->choices[chosen ? sample->goal->choice
                                    : random_between(0, count_choices(param) - 1)],
              to);
    } else if (param->type == SG_PARAM_BOOL) {
        fputs(random_next() % 2 ? "true" : "false", to);
    } else if (param->type == SG_PARAM_INT) {
        fprintf(to, "%d", (int)draw_number(sample, param) | !!(param->flags & SG_PARAM_ODD));
    } else if (param->type == SG_PARAM_STRINGS && random_next() % 2) {
        fputs(type->inputs[0].name, to);
    } else if (param->type == SG_PARAM_FLOAT || param->type == SG_PARAM_STRINGS) {
        fprintf(to, "%f", draw_number(sample, param));
    } else {
        for (int i = 0; i < 3; i++)
            fprintf(to, "%s%f%s", i ? "" : "[", draw_number(sample, param), i < 2 ? ", " : "]");
    }
}

static Name output_of(int node, const SgPort *port)
{
    Name name;
    snprintf(name.text, sizeof(name.text), "n%d.%s", node, port->name);
    return name;
}

static int add_node(Sample *sample, const SgNodeType *type, int input, const Name *wire);

/* Nodes that make a table from a table could follow each other for ever. foreground and locate take
 * long, so they make nothing but the poses that two nodes need. */
static bool may_make(const Sample *sample, const SgNodeType *type, int output, SgFormat format)
{
    const SgNodeType *goal = sample->goal->type;
    if (is_named(type, "foreground") ||
        (is_named(type, "locate") && !is_named(goal, "shift") && !is_named(goal, "caliper")))
        return false;
    return type->outputs[output].formats == SG_FORMAT_BIT(format) &&
           (sample->n_nodes < MOST_NODES / 4 || !type->n_inputs ||
            !takes(&type->inputs[0], format));
}

/* An image comes from a source, and any other value from a node that gives only its format. */
static Name add_value(Sample *sample, SgFormat format)
{
    if (is_image(format)) {
        fprintf(sample->writer, "  in%d: {type: source}\n", sample->n_sources);
        sample->source_formats[sample->n_sources] = format;
        return name_of("in", sample->n_sources++);
    }
    const SgNodeType *maker = NULL;
    int output = 0, seen = 0;
    for (const SgNodeType *const *type = sg_types_builtin(); *type; type++)
        for (int i = 0; i < (*type)->n_outputs && !needs_more(*type); i++)
            if (may_make(sample, *type, i, format) && !random_between(0, seen++))
                maker = *type, output = i;
    if (maker)
        return output_of(add_node(sample, maker, -1, NULL), &maker->outputs[output]);
    fail_msg("no node gives a %s", sg_format_name(format));
    return (Name){ "" };
}

/* Inputs often have to be alike, so each gets the goal's format if it takes that. */
static SgFormat draw_format(const Sample *sample, const SgPort *port)
{
    SgFormat format = sample->goal->format;
    while (!takes(port, format))
        format = (SgFormat)random_between(0, 63);
    return format;
}

/* Gives `wire` to the input of that index, adds what the others need, and returns the node's
 * number. */
static int add_node(Sample *sample, const SgNodeType *type, int input, const Name *wire)
{
    const int node = sample->n_nodes++;
    assert_in_range(node, 0, MOST_NODES - 1);
    Name wires[SG_MAX_PORTS] = { 0 };
    for (int i = 0; i < type->n_inputs; i++) {
        if (i == input)
            wires[i] = *wire;
        else if (!(type->inputs[i].flags & SG_PORT_OPTIONAL) || random_next() % 2)
            wires[i] = add_value(sample, draw_format(sample, &type->inputs[i]));
    }
    fprintf(sample->writer, "  n%d: {type: %s, in: {", node, type->name);
    for (int i = 0; i < type->n_inputs; i++)
        if (*wires[i].text)
            fprintf(sample->writer, "%s%s: %s", i ? ", " : "", type->inputs[i].name, wires[i].text);
    fputs("}", sample->writer);
    for (int i = 0; i < type->n_params; i++)
        if (type->params[i].type == SG_PARAM_NUMBERS)
            draw_list(sample, type, &type->params[i]);
        else
            draw_param(sample, type, &type->params[i]);
    fputs("}\n", sample->writer);
    return node;
}

/* Reads one output for certain, and now and then leaves out an optional one among the rest. */
static void add_sinks(Sample *sample, const SgNodeType *type, int node)
{
    const int certain = random_between(0, type->n_outputs - 1);
    for (int i = 0; i < type->n_outputs; i++)
        if (i == certain || !(type->outputs[i].flags & SG_PORT_OPTIONAL) || random_next() % 4)
            fprintf(sample->writer, "  out%d: {type: sink, in: %s}\n", sample->n_sinks++,
                    output_of(node, &type->outputs[i]).text);
}

static uint32_t draw_flags(const SgFormatInfo *format)
{
    const uint32_t matrices[] = { 0, SG_SHAPE_BT709, SG_SHAPE_BT2020 };
    if (format->model == SG_COLOR_YUV)
        return matrices[random_next() % 3] | (random_next() % 2 ? SG_SHAPE_FULL_RANGE : 0);
    return format->n_channels == 4 && random_next() % 2 ? SG_SHAPE_OPAQUE : 0;
}

static Sample draw_sample(const Goal *goal)
{
    Sample sample = { .goal = goal };
    sample.width = goal->large ? LARGE_WIDTH : random_between(100, 300) | 1;
    sample.height = goal->large ? LARGE_HEIGHT : random_between(50, 80) | 1;
    sample.flags = goal->padded ? SG_SHAPE_OPAQUE : draw_flags(sg_format_info(goal->format));
    size_t length;
    sample.writer = open_memstream(&sample.yaml, &length);
    assert_non_null(sample.writer);
    fputs("nodes:\n", sample.writer);
    Name wire = add_value(&sample, goal->format);
    const SgNodeType *type = goal->type;
    for (int link = 0; type; link++) {
        const int node = add_node(&sample, type, link ? 0 : goal->input, &wire);
        add_sinks(&sample, type, node);
        wire = output_of(node, &type->outputs[0]);
        /* A reader with a formula puts the node into a group, where its own formula does its work.
         */
        if (type->describe && is_image(goal->format)) {
            sample.n_nodes++;
            fprintf(sample.writer,
                    "  copy: {type: expr, in: %s, value: in}\n  out%d: {type: sink, in: copy}\n",
                    wire.text, sample.n_sinks++);
        }
        const char *next =
            goal->fusion && link < SG_MAX_FUSED - 1 ? goal->fusion->then[link] : NULL;
        type = next ? type_named(next) : NULL;
    }
    assert_int_equal(fclose(sample.writer), 0);
    return sample;
}

static uint32_t hash(int x, int y, int channel)
{
    uint32_t bits = (uint32_t)x * 0x9e3779b1U + (uint32_t)y * 0x85ebca6bU + (uint32_t)channel * 977;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    return (bits ^ bits >> 13) * 0x297a2d39U >> 16;
}

/* A scene of grainy squares, half of them black, so that there are corners, surfaces and blobs to
 * find. Sources and frames see it from different places. */
static void draw_row(uint8_t *row, size_t samples, const SgFormatInfo *format, int y)
{
    const int step = format->channels[0].step;
    for (int i = 0; i < (int)samples; i++) {
        const int x = i / step;
        const uint32_t square = hash(x / 7, y / 7, i % step), grain = hash(x, y, i % step) % 8;
        const uint32_t level = square & 256 ? 0 : (square & 255) ^ grain;
        if (format->sample_type == SG_SAMPLE_TYPE_F32)
            ((float *)row)[i] = (float)level * 1.1F - 10;
        else if (format->sample_type == SG_SAMPLE_TYPE_U16)
            ((uint16_t *)row)[i] = (uint16_t)(level ? (square & 255) << 8 | grain : 0);
        else
            row[i] = (uint8_t)level;
    }
}

/* Drawing takes longer than most nodes do, so each row of each format is drawn once. */
static const uint8_t *scene_at(SgFormat format, int x, int y)
{
    static uint8_t *rows[64][LARGE_HEIGHT + SCENE_MARGIN];
    const SgFormatInfo *info = sg_format_info(format);
    const int step = info->channels[0].step;
    assert_in_range(x, 0, SCENE_MARGIN - 2);
    assert_in_range(y, 0, COUNT(*rows) - 1);
    if (!rows[format][y]) {
        const size_t samples = (size_t)(LARGE_WIDTH + SCENE_MARGIN) * (size_t)step;
        rows[format][y] = calloc(samples, (size_t)info->sample_bytes);
        assert_non_null(rows[format][y]);
        draw_row(rows[format][y], samples, info, y);
    }
    return rows[format][y] + x * step * info->sample_bytes;
}

/* A piece of the scene that every gray frame shows. */
static int write_template(void **state)
{
    (void)state;
    FILE *file = fdopen(mkstemp(template_path), "wb");
    assert_non_null(file);
    fprintf(file, "P5 %d %d 255\n", TEMPLATE_SIDE, TEMPLATE_SIDE);
    for (int y = 0; y < TEMPLATE_SIDE; y++)
        fwrite(scene_at(SG_FORMAT_GRAY8, 40, 10 + y), 1, TEMPLATE_SIDE, file);
    return fclose(file);
}

static int remove_template(void **state)
{
    (void)state;
    return unlink(template_path);
}

static void free_planes(void *opaque)
{
    SgView *view = opaque;
    for (size_t i = 0; i < COUNT(view->data); i++)
        free(view->data[i]);
    free(view);
}

/* The padding differs from run to run, in its length and its bytes. */
static SgStatus push_frame(SgRun *run, const Sample *sample, int source, int frame)
{
    const SgFormatInfo *format = sg_format_info(sample->source_formats[source]);
    SgView *view = calloc(1, sizeof(*view));
    assert_non_null(view);
    view->shape =
        (SgShape){ sample->source_formats[source], sample->width, sample->height,
                   sample->source_formats[source] == sample->goal->format ? sample->flags : 0 };
    size_t row_bytes;
    for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        const size_t stride = row_bytes + (size_t)(random_between(1, 40) * format->sample_bytes);
        view->stride[plane] = (ptrdiff_t)stride;
        view->data[plane] = malloc(stride * (size_t)rows);
        assert_non_null(view->data[plane]);
        for (int y = 0; y < rows; y++) {
            uint8_t *row = view->data[plane] + (size_t)y * stride;
            memcpy(row, scene_at(view->shape.format, 3 * source + 2 * frame, y + source + frame),
                   row_bytes);
            random_fill(row + row_bytes, stride - row_bytes);
        }
    }
    const SgLoan loan = { sizeof(loan), *view, .release = free_planes, .opaque = view };
    const SgStatus status =
        sg_run_push(run, name_of("in", source).text, &loan, SG_FOREVER, &last_error);
    if (status)
        free_planes(view);
    return status;
}

/* Writes the bytes that mean something: no padding, and no unused rows of a table. */
static void write_value(FILE *to, const SgView *view)
{
    const SgRowType *type = view->shape.row;
    const uint8_t *row = view->data[0];
    if (!type || view->shape.format == SG_FORMAT_TENSOR) {
        size_t row_bytes;
        for (int plane = 0, rows; sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++)
            for (int y = 0; y < rows; y++)
                fwrite(view->data[plane] + y * view->stride[plane], 1, row_bytes, to);
        return;
    }
    uint32_t count = 1;
    if (view->shape.format == SG_FORMAT_TABLE) {
        count = ((const SgTableHeader *)row)->count;
        row += fwrite(row, 1, sizeof(SgTableHeader), to);
    }
    for (; count; count--, row += type->bytes)
        for (const SgColumn *column = type->columns; column < type->columns + type->n_columns;
             column++)
            fwrite(row + column->offset, 1, column->type == SG_COLUMN_DOUBLE ? 8 : 4, to);
}

/* An empty table may have held some back. */
static SgStatus pull_values(SgRun *run, int sink, FILE *values)
{
    for (;;) {
        SgBuffer *buffer;
        SgView view;
        int64_t frame;
        const SgStatus status =
            sg_run_pull(run, name_of("out", sink).text, &buffer, &frame, 0, &last_error);
        if (status)
            return status == SG_AGAIN ? SG_OK : status;
        OK(sg_buffer_view_host(buffer, &view, &last_error));
        fwrite(&frame, sizeof(frame), 1, values);
        write_value(values, &view);
        sg_buffer_unref(&buffer);
    }
}

static SgStatus pass_frames(SgRun *run, const Sample *sample, FILE *values)
{
    for (int i = 0; i < sample->n_sources; i++)
        SG_TRY(sg_run_bind(run, name_of("in", i).text, NULL, &last_error));
    for (int i = 0; i < sample->n_sinks; i++)
        SG_TRY(sg_run_bind(run, name_of("out", i).text, NULL, &last_error));
    SG_TRY(sg_run_start(run, &last_error));
    for (int frame = 0; frame < FRAMES; frame++)
        for (int i = 0; i < sample->n_sources; i++)
            SG_TRY(push_frame(run, sample, i, frame));
    SG_TRY(sg_run_drain(run, SG_FOREVER, &last_error));
    for (int i = 0; i < sample->n_sinks; i++)
        SG_TRY(pull_values(run, i, values));
    return SG_OK;
}

static SgStatus run_sample(Outcome *outcome, const Sample *sample, const char *device, int threads,
                           bool fuse)
{
    FILE *values = open_memstream(&outcome->values, &outcome->value_bytes);
    FILE *plan = open_memstream(&outcome->plan, &outcome->plan_bytes);
    assert_true(values && plan);
    const SgRunParams params = { sizeof(params), device, .threads = threads, .no_fuse = !fuse };
    SgGraph *graph = NULL;
    SgRun *run = NULL;
    SgStatus status = sg_graph_load_string(&graph, sample->yaml, NULL, &last_error);
    if (!status)
        status = sg_run_create(&run, graph, &params, &last_error);
    if (!status)
        status = pass_frames(run, sample, values);
    if (!status)
        status = sg_run_write_plan(run, SG_PLAN_TEXT, plan, &last_error);
    sg_run_destroy(&run);
    sg_graph_destroy(&graph);
    assert_int_equal(fclose(values) | fclose(plan), 0);
    return status;
}

static void free_outcome(const Outcome *outcome)
{
    free(outcome->values);
    free(outcome->plan);
}

static Outcome compare(const Outcome *expected, const Sample *sample, const char *device, bool fuse)
{
    Outcome outcome;
    const SgStatus status = run_sample(&outcome, sample, device, 3, fuse);
    if (status || outcome.value_bytes != expected->value_bytes ||
        memcmp(outcome.values, expected->values, expected->value_bytes) != 0) {
        fprintf(stderr, "%s%s", sample->yaml, outcome.plan);
        fail_msg("%s of %s %dx%d on %s, %s: %s", sample->goal->type->name,
                 sg_format_name(sample->goal->format), sample->width, sample->height, device,
                 fuse ? "fused" : "not fused", status ? last_error.message : "the results differ");
    }
    return outcome;
}

static void check_sample(const Outcome *expected, const Sample *sample, const char *device)
{
    const Outcome fused = compare(expected, sample, device, true);
    if (sample->n_nodes > 1) {
        const Outcome apart = compare(expected, sample, device, false);
        if (sample->goal->fusion && !strcmp(fused.plan, apart.plan))
            fail_msg("a fusion of %s was not used on %s", sample->goal->type->name, device);
        free_outcome(&apart);
    }
    free_outcome(&fused);
}

/* Returns false if every graph that was drawn for the goal was refused. */
static bool reach(const Goal *goal, const char *device)
{
    SgStatus status = SG_ERROR_GRAPH;
    /* A choice may never suit one format of several. Any other goal has to be reached, however
     * seldom its inputs and params fit together. */
    const bool may_fail =
        goal->param && goal->type->inputs[goal->input].formats != SG_FORMAT_BIT(goal->format);
    const int draws = may_fail ? MOST_DRAWS : 20 * MOST_DRAWS;
    for (int draw = 0; draw < draws && status; draw++) {
        const Sample sample = draw_sample(goal);
        Outcome expected;
        status = run_sample(&expected, &sample, "cpu", 1, false);
        if (!status && !expected.value_bytes)
            status = sg_error_set(&last_error, SG_ERROR_GRAPH, "every frame was held back");
        if (!status)
            check_sample(&expected, &sample, device);
        else if (status != SG_ERROR_GRAPH)
            fail_msg("%s: %s", sample.yaml, last_error.message);
        free_outcome(&expected);
        free(sample.yaml);
    }
    return !status;
}

/* Tries the goal's format with the choices. A node may refuse some pairs, so this notes in `used`
 * the choices that ran, as a bit for each in a word for each param. */
static void check_format(Goal goal, const char *device, uint64_t *used)
{
    if (!reach(&goal, device))
        fail_msg("%s never ran with %s as \"%s\": %s", goal.type->name, sg_format_name(goal.format),
                 goal.type->inputs[goal.input].name, last_error.message);
    goal.large = false;
    for (int i = 0; i < goal.type->n_params; i++) {
        goal.param = &goal.type->params[i];
        assert_in_range(count_choices(goal.param), 0, MOST_CHOICES);
        for (goal.choice = 0; goal.choice < count_choices(goal.param); goal.choice++)
            if (!(used[i] >> goal.choice & 1) || getenv("SG_SOAK") ||
                random_next() % FORMATS_PER_RETRY == 0)
                used[i] |= (uint64_t)reach(&goal, device) << goal.choice;
    }
}

static void check_chain(const SgNodeType *type, const SgFusion *fusion, const char *device)
{
    uint64_t *used = calloc((size_t)type->n_params + 1, sizeof(*used));
    assert_non_null(used);
    int formats = 0;
    for (int input = 0; input < type->n_inputs; input++) {
        for (SgFormat format = SG_FORMAT_NONE; format < 64; format++) {
            if (!takes(&type->inputs[input], format))
                continue;
            /* sim has no threads to share a step, and its kernels are slow. */
            const bool large = (!formats++ && strcmp(device, "sim") != 0) || getenv("SG_SOAK");
            check_format((Goal){ type, fusion, input, format, .large = large }, device, used);
            if (format == SG_FORMAT_BGRA)
                check_format((Goal){ type, fusion, input, format, .padded = true }, device, used);
        }
    }
    if (!formats)
        fail_msg("%s never ran", type->name);
    for (int i = 0; i < type->n_params; i++)
        for (int choice = 0; choice < count_choices(&type->params[i]); choice++)
            if (!(used[i] >> choice & 1))
                fail_msg("%s never ran with %s: %s", type->name, type->params[i].name,
                         type->params[i].choices[choice]);
    free(used);
}

static void every_node_gives_the_same_bytes(void **state)
{
    const char *device = device_of(state);
    /* While this run lasts, the others find the device's context already made. */
    SgRun *holder =
        start_run("nodes: {a: {type: source}, b: {type: histogram, in: a}, c: {type: sink, in: b}}",
                  (SgRunParams){ .device = device }, BOUND("a", "c"));
    print_message("seed %llu\n", (unsigned long long)random_restart(0));
    for (const SgNodeType *const *type = sg_types_builtin(); *type; type++) {
        /* Sources and sinks work on files, and have tests of their own. */
        if (!(*type)->n_inputs || !(*type)->n_outputs || needs_more(*type))
            continue;
        const long index = type - sg_types_builtin();
        if (index % parts != part)
            continue;
        random_restart((uint64_t)index << 32);
        check_chain(*type, NULL, device);
        for (int i = 0; i < (*type)->n_fusions; i++)
            check_chain(*type, &(*type)->fusions[i], device);
    }
    sg_run_destroy(&holder);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        part = strtol(argv[1], NULL, 10);
        parts = strtol(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = { ON_EACH_DEVICE(every_node_gives_the_same_bytes) };
    return cmocka_run_group_tests(tests, write_template, remove_template);
}
