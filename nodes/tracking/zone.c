#include <math.h>

#include "nodes/support/boxes.h"
#include "nodes/tracking/outline.h"

enum {
    INSIDE,
    TOTALS,
    OUTLINE,
};

enum {
    LEAST_VISITORS = 4096,
    PLACES_TRIED = 16, /* for each id, in the hash table of visitors */
};

typedef enum Anchor {
    ANCHOR_BOTTOM,
    ANCHOR_CENTER,
    ANCHOR_TOP,
    ANCHOR_LEFT,
    ANCHOR_RIGHT,
} Anchor;

typedef struct Edge {
    float ax, ay, bx, by;
} Edge;

typedef struct Params {
    SgNumbers polygon, line;
    Anchor anchor;
    double margin;
    SgBoxColumns columns;
    uint32_t n_visitors;
    Edge tick; /* of a line */
} Params;

typedef struct Totals {
    int32_t count, entered, left;
} Totals;

/* What is remembered of one id. */
typedef struct Visitor {
    uint64_t seen_in; /* the memory's `frames` then, or 0 for a free place */
    SgPoint point;
    int32_t id;
    bool inside;
    bool counted_inside; /* it differs from `inside` while the visitor lingers on the outline */
    bool was_clear;      /* of the outline, at some time since the last crossing that counted */
    bool bypassed;       /* its latest change of side went round an end of the line */
} Visitor;

typedef struct Memory {
    uint64_t frames;
    uint32_t entered, left;
    Visitor visitors[];
} Memory;

static const SgColumn total_columns[] = {
    { "count", SG_COLUMN_INT32, .offset = offsetof(Totals, count) },
    { "entered", SG_COLUMN_INT32, .offset = offsetof(Totals, entered) },
    { "left", SG_COLUMN_INT32, .offset = offsetof(Totals, left) },
};
static const SgColumn edge_columns[] = {
    { "ax", SG_COLUMN_FLOAT, .offset = offsetof(Edge, ax) },
    { "ay", SG_COLUMN_FLOAT, .offset = offsetof(Edge, ay) },
    { "bx", SG_COLUMN_FLOAT, .offset = offsetof(Edge, bx) },
    { "by", SG_COLUMN_FLOAT, .offset = offsetof(Edge, by) },
};
static const SgRowType totals_row = { total_columns, SG_COUNT(total_columns),
                                      .bytes = sizeof(Totals) },
                       count_row = { total_columns, 1, .bytes = sizeof(int32_t) },
                       edge_row = { edge_columns, SG_COUNT(edge_columns), .bytes = sizeof(Edge) };

static SgOutline outline_of(const Params *params)
{
    const SgNumbers *points = params->line.count ? &params->line : &params->polygon;
    return (SgOutline){ points->items, points->count / 2 };
}

static bool is_points(SgNumbers numbers)
{
    return numbers.row_length == 2 || (!numbers.row_length && numbers.count % 2 == 0);
}

static SgStatus check_outline(const Params *params, SgError *error)
{
    const SgNumbers line = params->line, polygon = params->polygon;
    if (!line.count == !polygon.count)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "give either a line, such as [[400, 0], [400, 576]], or a polygon%s",
                            line.count ? ", and set the other to []" : "");
    if (polygon.count && (!is_points(polygon) || polygon.count < 6))
        return sg_error_set(
            error, SG_ERROR_GRAPH,
            "a polygon is three or more points, such as [[0, 0], [90, 0], [0, 60]]");
    if (line.count && (!is_points(line) || line.count != 4 ||
                       (line.items[0] == line.items[2] && line.items[1] == line.items[3])))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "a line is two different points, such as [[400, 0], [400, 576]]");
    return SG_OK;
}

/* It stands in the middle of the part of the line that is in the image, if that is known. */
static Edge tick_of(const double line[4], const SgPlace *place)
{
    const double size[2] = { place->width, place->height },
                 way[2] = { line[2] - line[0], line[3] - line[1] };
    double first = 0, last = 1;
    for (int axis = 0; axis < 2; axis++) {
        if (size[axis] == 0 || way[axis] == 0)
            continue;
        const double low = -line[axis] / way[axis], high = (size[axis] - line[axis]) / way[axis];
        first = fmax(first, fmin(low, high));
        last = fmin(last, fmax(low, high));
    }
    const double middle = (first + last) / 2, length = fmax(last - first, 0) / 24,
                 x = line[0] + middle * way[0], y = line[1] + middle * way[1];
    return (Edge){ (float)x, (float)y, (float)(x + length * way[1]), (float)(y - length * way[0]) };
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *table = setup->in[0];
    SG_TRY(check_outline(params, setup->error));
    SG_TRY(sg_box_columns_find(&params->columns, table, setup->error));
    if (params->line.count && setup->wanted[TOTALS] && !params->columns.id)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "to count what crosses a line, the table needs a column \"id\"; put a "
                            "track node before this one");
    if (params->line.count)
        params->tick = tick_of(params->line.items, setup->in_place[0]);
    setup->out[INSIDE] = *table;
    setup->out[TOTALS].row = params->columns.id ? &totals_row : &count_row;
    setup->out[OUTLINE].row = &edge_row;
    setup->out[OUTLINE].height = sg_outline_edges(outline_of(params)) + !!params->line.count;
    params->n_visitors =
        params->columns.id ? (uint32_t)sg_max(8 * table->height, LEAST_VISITORS) : 0;
    setup->kept_bytes = sizeof(Memory) + params->n_visitors * sizeof(Visitor);
    return SG_OK;
}

static SgPoint anchor_of(SgBox box, Anchor anchor)
{
    static const SgPoint shares[] = {
        [ANCHOR_BOTTOM] = { 0.5, 1 }, [ANCHOR_CENTER] = { 0.5, 0.5 }, [ANCHOR_TOP] = { 0.5, 0 },
        [ANCHOR_LEFT] = { 0, 0.5 },   [ANCHOR_RIGHT] = { 1, 0.5 },
    };
    return (SgPoint){ box.x + shares[anchor].x * box.width, box.y + shares[anchor].y * box.height };
}

/* An id that is new takes the place of the one that has been gone longest. */
static Visitor *find_visitor(Memory *memory, uint32_t n_visitors, int32_t id)
{
    const uint64_t first = (uint64_t)((uint32_t)id * 0x9e3779b9U) * n_visitors >> 32;
    Visitor *stalest = &memory->visitors[first];
    for (uint64_t i = first; i < first + PLACES_TRIED; i++) {
        Visitor *visitor = &memory->visitors[i % n_visitors];
        if (visitor->seen_in && visitor->id == id)
            return visitor;
        if (visitor->seen_in < stalest->seen_in)
            stalest = visitor;
    }
    *stalest = (Visitor){ .id = id };
    return stalest;
}

/* A crossing counts at once. The next one counts only when the visitor has been clear of the
 * outline, on either side, so jitter adds nothing. */
static void follow(const Params *params, Memory *memory, int32_t id, SgBox box, bool inside)
{
    const SgOutline outline = outline_of(params);
    const SgPoint point = anchor_of(box, params->anchor);
    Visitor *visitor = find_visitor(memory, params->n_visitors, id);
    const bool clear =
        !sg_outline_is_near(outline, point, params->margin * fmin(box.width, box.height));
    if (!visitor->seen_in)
        visitor->counted_inside = inside;
    else if (inside != visitor->inside)
        visitor->bypassed = sg_outline_is_bypassed(outline, visitor->point, point);
    if (inside != visitor->counted_inside && (visitor->was_clear || clear)) {
        *(inside ? &memory->entered : &memory->left) += !visitor->bypassed;
        visitor->counted_inside = inside;
        visitor->was_clear = false;
    }
    visitor->was_clear |= clear;
    visitor->inside = inside;
    visitor->point = point;
    visitor->seen_in = memory->frames;
}

static void write_outline(const SgView *table, const Params *params)
{
    const SgOutline outline = outline_of(params);
    Edge *edges = (Edge *)sg_table_row(table, 0);
    for (int i = 0; i < sg_outline_edges(outline); i++) {
        const SgPoint a = sg_outline_point(outline, i), b = sg_outline_point(outline, i + 1);
        edges[i] = (Edge){ (float)a.x, (float)a.y, (float)b.x, (float)b.y };
    }
    if (sg_outline_is_line(outline))
        edges[1] = params->tick;
    sg_table_finish(table, (uint32_t)table->shape.height, false);
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgBoxColumns *columns = &params->columns;
    const SgRows rows = sg_view_rows(job->in[0]);
    Memory *memory = job->kept;
    memory->frames++;
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t *row = sg_table_row(job->in[0], i);
        SgBox box;
        if (!sg_box_read(&box, columns, row))
            continue;
        const bool inside = sg_outline_holds(outline_of(params), anchor_of(box, params->anchor));
        if (columns->id)
            follow(params, memory, (int32_t)sg_cell_read(columns->id, row).number, box, inside);
        if (inside && job->out[INSIDE])
            memcpy(sg_table_row(job->out[INSIDE], count), row, rows.type->bytes);
        count += inside;
    }
    if (job->out[INSIDE])
        sg_table_finish(job->out[INSIDE], count, rows.overflowed);
    const Totals totals = { (int32_t)count, (int32_t)memory->entered, (int32_t)memory->left };
    if (job->out[TOTALS])
        memcpy(job->out[TOTALS]->data[0], &totals, job->out[TOTALS]->shape.row->bytes);
    if (job->out[OUTLINE])
        write_outline(job->out[OUTLINE], params);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "boxes",
      .formats = FORMAT(TABLE),
      .help = "x, y, width and height, and id to count crossings" },
};
static const SgPort outputs[] = {
    [INSIDE] = { .name = "inside",
                 .formats = FORMAT(TABLE),
                 .flags = SG_PORT_OPTIONAL,
                 .help = "The rows that are inside" },
    [TOTALS] = { .name = "totals",
                 .formats = FORMAT(RECORD),
                 .flags = SG_PORT_OPTIONAL,
                 .help = "count, of the rows inside; with ids, entered and left, the crossings so "
                         "far" },
    [OUTLINE] = { .name = "outline",
                  .formats = FORMAT(TABLE),
                  .flags = SG_PORT_OPTIONAL,
                  .help = "For overlay: each edge as ax, ay, bx and by, and a tick that points to "
                          "a line's inside" },
};
static const char *const anchors[] = {
    [ANCHOR_BOTTOM] = "bottom", [ANCHOR_CENTER] = "center", [ANCHOR_TOP] = "top",
    [ANCHOR_LEFT] = "left",     [ANCHOR_RIGHT] = "right",   NULL
};
static const SgParam params[] = {
    { PARAM("polygon", NUMBERS, polygon), .initial = "[]", .min = -1e9, .max = 1e9,
      .help = "Its corners, as [[x, y], ...] in the table's coordinates" },
    { PARAM("line", NUMBERS, line), .initial = "[]", .min = -1e9, .max = 1e9,
      .help = "Two points, in place of a polygon; a line drawn downwards has its inside on the "
              "picture's right" },
    { PARAM("point", CHOICE, anchor), .initial = "bottom", .choices = anchors,
      .help = "Which point of a box counts: its centre, or the middle of one side" },
    { PARAM("margin", FLOAT, margin), .initial = "0.5", .min = 0, .max = 100,
      .help = "How far from the outline an object has to get before it can count again, as a "
              "share of its box's shorter side" },
};

const SgNodeType sg_node_zone = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "zone",
    .help = "Keeps the boxes inside a polygon or beyond a line, and counts those that cross",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED | SG_NODE_QUICK,
    .configure = configure,
    .run_cpu = run,
};
