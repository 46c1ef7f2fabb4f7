#include <math.h>

#include "nodes/tracking/assignment.h"
#include "nodes/tracking/motion.h"
#include "nodes/tracking/tracker.h"

typedef struct Params {
    SgTrackerSettings settings;
    SgBoxColumns columns;
    const SgColumn *id; /* of the output */
} Params;

/* The tracks are in `kept`, which starts over after a seek. This does not, so no id comes twice. */
typedef struct State {
    int32_t last_id;
} State;

static SgStatus add_id(const SgRowType **made, const SgRowType *row, SgError *error)
{
    SgColumn *columns = malloc((row->n_columns + 1) * sizeof(*columns));
    if (!columns)
        return sg_no_memory(error);
    memcpy(columns, row->columns, row->n_columns * sizeof(*columns));
    const uint32_t offset = (row->bytes + 3) / 4 * 4;
    columns[row->n_columns] = (SgColumn){ "id", SG_COLUMN_INT32, .offset = offset };
    /* Rows stay aligned for doubles. */
    const SgRowType longer = { columns, row->n_columns + 1, .bytes = (offset + 4 + 7) / 8 * 8 };
    const SgStatus status = sg_row_type_make(made, &longer, row->labels, error);
    free(columns);
    return status;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *table = setup->in[0];
    SG_TRY(sg_box_columns_find(&params->columns, table, setup->error));
    setup->out[0] = *table;
    setup->kept_bytes = sg_tracker_bytes(table->height);
    setup->scratch_bytes =
        (size_t)table->height * sizeof(SgSighting) + sg_tracker_scratch_bytes(table->height);
    if (!sg_column_find(table->row, "id"))
        SG_TRY(add_id(&setup->out[0].row, table->row, setup->error));
    params->id = sg_column_find(setup->out[0].row, "id");
    return params->id->type == SG_COLUMN_INT32
               ? SG_OK
               : sg_error_set(setup->error, SG_ERROR_GRAPH,
                              "the table has a column \"id\" that is not of whole numbers, so it "
                              "cannot be replaced; give it another name");
}

static double seconds_of(const SgJob *job)
{
    if (job->has_time)
        return job->time;
    return (double)job->frame / (job->frame_rate > 0 ? job->frame_rate : SG_TICKS_PER_SECOND);
}

static SgSighting sighting_of(const SgBoxColumns *columns, const uint8_t *row)
{
    SgSighting sighting = {
        .score = columns->score ? sg_cell_read(columns->score, row).number : 1,
        .kind = columns->kind ? (int32_t)sg_cell_read(columns->kind, row).number : 0,
    };
    sighting.taken = !sg_box_read(&sighting.box, columns, row) || sighting.box.width <= 0 ||
                     sighting.box.height <= 0 || isnan(sighting.score);
    return sighting;
}

static SgStatus run(const SgJob *job)
{
    const Params *params = job->params;
    const SgView *in = job->in[0], *out = job->out[0];
    const SgRows rows = sg_view_rows(in);
    SgSighting *sightings = job->scratch;
    for (uint32_t i = 0; i < rows.count; i++)
        sightings[i] = sighting_of(&params->columns, sg_table_row(in, i));
    const bool paired =
        sg_tracker_update(job->kept, &params->settings,
                          &(SgTrackerFrame){ .time = seconds_of(job),
                                             .sightings = sightings,
                                             .n_sightings = (int)rows.count,
                                             .most_sightings = in->shape.height,
                                             .scratch = sightings + rows.count,
                                             .last_id = &((State *)job->state)->last_id });
    if (!paired)
        return sg_error_set(job->error, SG_ERROR_NODE,
                            "in frame %lld, more boxes than the limit of %d lie on one track; have "
                            "the detector suppress those that overlap",
                            (long long)job->frame, SG_MOST_CHOICES);
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        if (!sightings[i].id)
            continue;
        uint8_t *row = memset(sg_table_row(out, count++), 0, out->shape.row->bytes);
        memcpy(row, sg_table_row(in, i), rows.type->bytes);
        sg_cell_write(params->id, row, (SgCell){ .number = sightings[i].id });
    }
    sg_table_finish(out, count, rows.overflowed);
    return SG_OK;
}

static const SgPort inputs[] = {
    { .name = "boxes",
      .formats = FORMAT(TABLE),
      .help = "x, y, width and height, and perhaps score and class" },
};
static const SgPort outputs[] = {
    { .name = "tracks",
      .formats = FORMAT(TABLE),
      .help = "The rows that belong to a track, each with its id, which counts from 1" },
};
static const SgParam params[] = {
    { PARAM("max-age", FLOAT, settings.max_age), .initial = "1", .min = 0, .max = 3600,
      .help = "Seconds for which a track survives unseen" },
    { PARAM("min-hits", INT, settings.min_hits), .initial = "2", .min = 1, .max = 1000,
      .help = "Frames in a row in which a new object has to be seen before it gets an id" },
    { PARAM("start-score", FLOAT, settings.start_score), .initial = "0.6", .min = 0, .max = 1,
      .help = "The score that a box needs to start a track" },
    { PARAM("high-score", FLOAT, settings.high_score), .initial = "0.5", .min = 0, .max = 1,
      .help = "Boxes below this score only continue a track that they fit closely" },
    { PARAM("min-overlap", FLOAT, settings.min_overlap), .initial = "0.2", .min = 0, .max = 1,
      .help = "Intersection over union that a box needs with where its track should be" },
    { PARAM("same-class", BOOL, settings.same_class), .initial = "true",
      .help = "A track takes only boxes of its own class" },
};

const SgNodeType sg_node_track = {
    NODE_PORTS,
    NODE_PARAMS,
    .name = "track",
    .help = "Follows boxes from frame to frame, and gives each object an id",
    .flags = SG_NODE_PURE | SG_NODE_ORDERED | SG_NODE_QUICK,
    .state_size = sizeof(State),
    .configure = configure,
    .run_cpu = run,
};
