#include "nodes/support/columns.h"
#include "nodes/support/id_table.h"
#include "nodes/tracking/clock.h"
#include "nodes/tracking/walk.h"

enum {
    GX,
    GY,
    SPEED,
};

typedef struct Params {
    SgNumbers image, world;
    SgMapping mapping;
    SgBoxColumns columns;
    const SgColumn *seen; /* or NULL */
    const SgColumn *added[3];
    int width, height; /* of the picture, or 0 if they are not known */
    uint32_t n_walkers;
} Params;

typedef struct Walker {
    SgIdEntry entry;
    SgWalk walk;
} Walker;

typedef struct Kept {
    SgClock clock;
    Walker walkers[];
} Kept;

/* Frames that are further apart than usual, and than this many seconds, have an outage between. */
static const double BRIDGED_SECONDS = 2;

static SgStatus configure(SgSetup *setup)
{
    static const SgColumn added[] = { [GX] = { "gx", .type = SG_COLUMN_DOUBLE },
                                      [GY] = { "gy", .type = SG_COLUMN_DOUBLE },
                                      [SPEED] = { "speed", .type = SG_COLUMN_FLOAT } };
    Params *params = setup->params;
    const SgShape *table = setup->in[0];
    SG_TRY(sg_mapping_fit(&params->mapping, params->image, params->world, setup->error));
    SG_TRY(sg_box_columns_find(&params->columns, table, setup->error));
    params->seen = sg_numbers_named(table, "seen");
    params->width = setup->in_place[0]->width;
    params->height = setup->in_place[0]->height;
    params->n_walkers = params->columns.id ? (uint32_t)sg_max(2 * table->height, 256) : 0;
    setup->kept_bytes = sizeof(Kept) + params->n_walkers * sizeof(Walker);
    setup->out[0] = *table;
    return sg_columns_add(&setup->out[0], added, SG_COUNT(added) - !params->columns.id,
                          params->added, setup->error);
}

/* A box that the picture's edge has cut does not move as its object does. */
static bool shows_foot(const Params *params, SgBox box)
{
    const double left = box.x - box.width / 32, right = box.x + box.width * (1 + 1.0 / 32),
                 bottom = box.y + box.height * (1 + 1.0 / 32);
    return box.width > 0 && box.height > 0 &&
           (!params->width || (left > 0 && right < params->width && bottom < params->height));
}

/* `box` is NULL if the row tells nothing new. */
static double follow(const SgJob *job, const uint8_t *row, const SgBox *box)
{
    const Params *params = job->params;
    Kept *kept = job->kept;
    const SgIdTable walkers = { kept->walkers, sizeof(Walker), params->n_walkers,
                                kept->clock.began_in };
    const int32_t id = (int32_t)sg_cell_read(params->columns.id, row).number;
    Walker *walker = sg_id_place(walkers, id);
    if (!sg_id_is_in(walkers, &walker->entry, id))
        walker->walk.count = 0;
    walker->entry = (SgIdEntry){ kept->clock.frames, id };
    if (box)
        sg_walk_add(&walker->walk, *box, kept->clock.now);
    return sg_walk_speed(&walker->walk, &params->mapping);
}

static void measure(const SgJob *job, const uint8_t *row, uint8_t *made)
{
    const Params *params = job->params;
    const SgPoint origin = params->mapping.origin;
    SgBox box;
    SgFooting footing;
    const bool is_on_ground = sg_box_read(&box, &params->columns, row) &&
                              sg_mapping_apply(&params->mapping, sg_foot_of(box), &footing);
    const bool is_news = is_on_ground && shows_foot(params, box) &&
                         !(params->seen && sg_cell_read(params->seen, row).number == 0);
    const double speed = params->columns.id ? follow(job, row, is_news ? &box : NULL) : 0;
    sg_number_write(params->added[GX], made,
                    is_on_ground ? origin.x + footing.point.x : (double)NAN);
    sg_number_write(params->added[GY], made,
                    is_on_ground ? origin.y + footing.point.y : (double)NAN);
    if (params->columns.id)
        sg_number_write(params->added[SPEED], made, is_on_ground ? speed : (double)NAN);
}

static SgStatus run(const SgJob *job)
{
    const SgView *in = job->in[0], *out = job->out[0];
    const SgRows rows = sg_view_rows(in);
    Kept *kept = job->kept;
    sg_clock_advance(&kept->clock, job, BRIDGED_SECONDS);
    for (uint32_t i = 0; i < rows.count; i++)
        measure(job, sg_table_row(in, i),
                sg_row_widen(out, i, sg_table_row(in, i), rows.type->bytes));
    sg_table_pass_counts(out, in);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "boxes",
      .formats = FORMAT(TABLE),
      .help = "x, y, width and height, and id for the speed" },
};
static const SgPort outputs[] = {
    { .name = "rows",
      .formats = FORMAT(TABLE),
      .help = "All of them, with gx and gy, where the middle of the box's bottom edge is on the "
              "ground; with ids, also speed in metres a second" },
};
static const SgParam params[] = {
    { PARAM("image", NUMBERS, image), .min = -1e9, .max = 1e9,
      .help = "Four or more points of the ground, as [[x, y], ...] in the table's coordinates" },
    { PARAM("world", NUMBERS, world), .min = -1e9, .max = 1e9,
      .help = "The same points in metres, from any origin" },
};

const SgNodeType sg_node_ground = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "ground",
    .help = "Says where each box stands on flat ground, and how fast it moves there",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED,
    .configure = configure,
    .run_cpu = run,
};
