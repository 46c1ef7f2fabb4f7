#include <math.h>

#include "nodes/tracking/assignment.h"
#include "nodes/tracking/from_columns.h"
#include "nodes/tracking/tracker.h"

typedef struct Params {
    SgTrackerSettings settings;
    SgBoxColumns columns;
    const SgColumn *id, *seen; /* of the output, as `from` is */
    SgFromColumns from;
    const SgColumn *label; /* NULL unless it is text beside a class */
    size_t latest_offset;  /* of a Latest, in `kept` */
} Params;

/* The tracks are in `kept`, which starts over after a seek. This does not, so no id comes twice. */
typedef struct State {
    int32_t last_id;
} State;

/* What the node gave for the latest frame in which somebody looked. The rows follow the places. */
typedef struct Latest {
    uint32_t count;
    bool overflowed;
    int places[]; /* of each row's track */
} Latest;

static Latest *latest_of(const SgJob *job)
{
    return (Latest *)((uint8_t *)job->kept + ((const Params *)job->params)->latest_offset);
}

static void *latest_rows_of(const SgJob *job)
{
    return latest_of(job)->places + job->out[0]->shape.height;
}

/* Adds those that the row lacks. */
static SgStatus add_columns(const SgRowType **made, const SgRowType *row, SgError *error)
{
    static const char *const names[] = { "id", SG_FROM_NAMES, "seen" };
    SgColumn *columns = malloc((row->n_columns + SG_COUNT(names)) * sizeof(*columns));
    if (!columns)
        return sg_no_memory(error);
    memcpy(columns, row->columns, row->n_columns * sizeof(*columns));
    SgRowType longer = { columns, row->n_columns, .bytes = (row->bytes + 3) / 4 * 4 };
    for (int i = 0; i < SG_COUNT(names); i++) {
        if (sg_column_find(row, names[i]))
            continue;
        const bool is_whole = !i || i == SG_COUNT(names) - 1;
        columns[longer.n_columns++] =
            (SgColumn){ names[i], is_whole ? SG_COLUMN_INT32 : SG_COLUMN_FLOAT,
                        .offset = longer.bytes };
        longer.bytes += 4;
    }
    /* Rows stay aligned for doubles. */
    longer.bytes = (longer.bytes + 7) / 8 * 8;
    const SgStatus status = sg_row_type_make(made, &longer, row->labels, error);
    free(columns);
    return status;
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *table = setup->in[0];
    SG_TRY(sg_box_columns_find(&params->columns, table, setup->error));
    const SgColumn *label = sg_column_find(table->row, "label");
    params->label = label && label->type == SG_COLUMN_TEXT && params->columns.kind ? label : NULL;
    /* Each track's label is kept after the tracker. */
    params->latest_offset =
        sg_tracker_bytes(table->height) +
        (params->label ? (size_t)sg_tracker_room(table->height) * sg_column_bytes(label) : 0);
    params->latest_offset = sg_whole_lines(params->latest_offset);
    setup->scratch_bytes =
        (size_t)table->height * sizeof(SgSighting) + sg_tracker_scratch_bytes(table->height);
    setup->out[0] = *table;
    SG_TRY(add_columns(&setup->out[0].row, table->row, setup->error));
    params->id = sg_column_find(setup->out[0].row, "id");
    setup->kept_bytes = params->latest_offset + sizeof(Latest) +
                        (size_t)table->height * (sizeof(int) + setup->out[0].row->bytes);
    params->seen = sg_numbers_named(&setup->out[0], "seen");
    params->from = sg_from_columns_find(&setup->out[0]);
    if (params->id->type != SG_COLUMN_INT32)
        return sg_error_set(setup->error, SG_ERROR_GRAPH,
                            "the table has a column \"id\" that is not of whole numbers, so it "
                            "cannot be replaced; give it another name");
    if (!params->from.seconds || !params->seen)
        return sg_error_set(
            setup->error, SG_ERROR_GRAPH,
            "the table has text in from_x, from_y, from_width, from_height, "
            "from_seconds or seen, so it cannot be replaced; give that column another name");
    return SG_OK;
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

/* The label of a track's latest box of its own class. Returns NULL if there are no labels. */
static const uint8_t *keep_label(const SgJob *job, const SgSighting *sighting, const uint8_t *row)
{
    const SgColumn *label = ((const Params *)job->params)->label;
    if (!label || !sighting->track.exists)
        return NULL;
    uint8_t *kept = (uint8_t *)job->kept + sg_tracker_bytes(job->in[0]->shape.height) +
                    (size_t)sighting->track.place * sg_column_bytes(label);
    if (sighting->kind == sighting->track.kind)
        memcpy(kept, row + label->offset, sg_column_bytes(label));
    return kept;
}

static void write_box(const SgBoxColumns *columns, uint8_t *row, SgBox box)
{
    const double sides[] = { box.x, box.y, box.width, box.height };
    for (int i = 0; i < SG_COUNT(sides); i++)
        sg_cell_write(columns->box[i], row, (SgCell){ .number = sides[i] });
}

static void write_track(const Params *params, uint8_t *row, const SgSighting *sighting,
                        const uint8_t *label)
{
    const SgTrackReport *track = &sighting->track;
    sg_cell_write(params->id, row, (SgCell){ .number = track->id });
    sg_cell_write(params->seen, row, (SgCell){ .number = 1 });
    write_box(&params->from.sides, row, track->from);
    sg_cell_write(params->from.seconds, row, (SgCell){ .number = track->from_seconds });
    if (sighting->kind != track->kind)
        sg_cell_write(params->columns.kind, row, (SgCell){ .number = track->kind });
    if (label)
        memcpy(row + params->label->offset, label, sg_column_bytes(params->label));
}

static SgStatus coast(const SgJob *job)
{
    const Params *params = job->params;
    const SgView *out = job->out[0];
    Latest *latest = latest_of(job);
    if (!sg_tracker_coast(job->kept, &params->settings, job))
        *latest = (Latest){ 0 };
    memcpy(sg_table_row(out, 0), latest_rows_of(job),
           (size_t)latest->count * out->shape.row->bytes);
    for (uint32_t i = 0; i < latest->count; i++) {
        const SgExpectation expected =
            sg_tracker_expect(job->kept, &params->settings, latest->places[i]);
        uint8_t *row = sg_table_row(out, i);
        write_box(&params->columns, row, expected.box);
        write_box(&params->from.sides, row, expected.from);
        sg_cell_write(params->from.seconds, row, (SgCell){ .number = expected.from_seconds });
        sg_cell_write(params->seen, row, (SgCell){ .number = 0 });
    }
    sg_table_finish(out, latest->count, latest->overflowed);
    return SG_OK;
}

static SgStatus look(const SgJob *job)
{
    const Params *params = job->params;
    const SgView *in = job->in[0], *out = job->out[0];
    const SgRows rows = sg_view_rows(in);
    SgSighting *sightings = job->scratch;
    for (uint32_t i = 0; i < rows.count; i++)
        sightings[i] = sighting_of(&params->columns, sg_table_row(in, i));
    const bool paired =
        sg_tracker_update(job->kept, &params->settings,
                          &(SgTrackerFrame){ .job = job,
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
    Latest *latest = latest_of(job);
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        const uint8_t *label = keep_label(job, &sightings[i], sg_table_row(in, i));
        if (!sightings[i].track.id)
            continue;
        latest->places[count] = sightings[i].track.place;
        uint8_t *row = memset(sg_table_row(out, count++), 0, out->shape.row->bytes);
        memcpy(row, sg_table_row(in, i), rows.type->bytes);
        write_track(params, row, &sightings[i], label);
    }
    sg_table_finish(out, count, rows.overflowed);
    *latest = (Latest){ count, rows.overflowed };
    memcpy(latest_rows_of(job), sg_table_row(out, 0), (size_t)count * out->shape.row->bytes);
    return SG_OK;
}

static SgStatus run(const SgJob *job)
{
    return job->in[0]->data[0] ? look(job) : coast(job);
}

static const SgPort inputs[] = {
    { .name = "boxes",
      .formats = FORMAT(TABLE),
      .flags = SG_PORT_MAY_BE_HELD_BACK,
      .help = "x, y, width and height, and perhaps score and class" },
};
static const SgPort outputs[] = {
    { .name = "tracks",
      .formats = FORMAT(TABLE),
      .help = "The rows that belong to a track, each with its id, which counts from 1, its most "
              "frequent class, and where it came from. While the boxes are held back, the tracks "
              "where they should be, with seen 0" },
};
static const char *const same_classes[] = {
    [SG_SAME_CLASS_AUTO] = "auto", [SG_SAME_CLASS_YES] = "true", [SG_SAME_CLASS_NO] = "false", NULL
};
static const SgParam params[] = {
    { PARAM("max-age", FLOAT, settings.max_age), .initial = "1", .min = 0, .max = 3600,
      .help = "Seconds for which a track survives unseen; one that stood still lasts up to 180 "
              "times as long" },
    { PARAM("min-hits", INT, settings.min_hits), .initial = "2", .min = 1, .max = 1000,
      .help = "Frames in a row in which a new object has to be seen before it gets an id; those "
              "that are held back do not count" },
    { PARAM("start-score", FLOAT, settings.start_score), .initial = "0.6", .min = 0, .max = 1,
      .help = "The score that a box needs to start a track" },
    { PARAM("high-score", FLOAT, settings.high_score), .initial = "0.5", .min = 0, .max = 1,
      .help = "Boxes below this score only continue a track that they fit closely" },
    { PARAM("min-overlap", FLOAT, settings.min_overlap), .initial = "0.2", .min = 0, .max = 1,
      .help = "Intersection over union that a box needs with where its track should be" },
    { PARAM("same-class", CHOICE, settings.same_class), .initial = "auto", .choices = same_classes,
      .help =
          "A track takes only boxes of its own class; with auto, also others that fit it closely" },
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
