#include <math.h>

#include "nodes/support/columns.h"
#include "nodes/tracking/assignment.h"
#include "nodes/tracking/from_columns.h"
#include "nodes/tracking/tracker.h"

enum {
    ID,
    FROM_BOX,
    FROM_SECONDS = FROM_BOX + 4,
    SEEN,
    AGE,
    ADDED,
};

typedef struct Params {
    SgTrackerSettings settings;
    bool hidden;
    SgBoxColumns columns;
    const SgColumn *added[ADDED];
    const SgColumn *label; /* NULL unless it is text beside a class */
    /* In `kept`, the tracker is followed by each track's latest row, and then by a Latest. */
    size_t rows_offset, latest_offset;
} Params;

/* The tracks are in `kept`, which starts over after a seek. This does not, so no id comes twice. */
typedef struct State {
    int32_t last_id;
} State;

/* What the node gave for the latest frame in which somebody looked. */
typedef struct Latest {
    uint32_t count;
    bool overflowed;
    int places[]; /* of each row's track */
} Latest;

static Latest *latest_of(const SgJob *job)
{
    return (Latest *)((uint8_t *)job->kept + ((const Params *)job->params)->latest_offset);
}

static uint8_t *row_of_track(const SgJob *job, int place)
{
    return (uint8_t *)job->kept + ((const Params *)job->params)->rows_offset +
           (size_t)place * job->in[0]->shape.row->bytes;
}

static SgStatus add_columns(SgSetup *setup)
{
    static const char *const names[ADDED] = { "id", SG_FROM_NAMES, "seen", "age" };
    SgColumn columns[ADDED];
    for (int i = 0; i < ADDED; i++)
        columns[i] = (SgColumn){ names[i],
                                 .type = i == ID || i == SEEN ? SG_COLUMN_INT32 : SG_COLUMN_FLOAT };
    return sg_columns_add(&setup->out[0], columns, ADDED, ((Params *)setup->params)->added,
                          setup->error);
}

static SgStatus configure(SgSetup *setup)
{
    Params *params = setup->params;
    const SgShape *table = setup->in[0];
    SG_TRY(sg_box_columns_find(&params->columns, table, setup->error));
    const SgColumn *label = sg_column_find(table->row, "label");
    params->label = label && label->type == SG_COLUMN_TEXT && params->columns.kind ? label : NULL;
    setup->out[0] = *table;
    if (params->hidden)
        setup->out[0].height = sg_max(2 * table->height, 64);
    params->rows_offset = sg_whole_lines(sg_tracker_bytes(table->height));
    params->latest_offset =
        params->rows_offset +
        sg_whole_lines((size_t)sg_tracker_room(table->height) * table->row->bytes);
    setup->kept_bytes =
        params->latest_offset + sizeof(Latest) + (size_t)setup->out[0].height * sizeof(int);
    setup->scratch_bytes =
        (size_t)table->height * sizeof(SgSighting) + sg_tracker_scratch_bytes(table->height);
    return add_columns(setup);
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

/* It keeps the label of the track's latest box of its own class. */
static void keep_row(const SgJob *job, const SgSighting *sighting, const uint8_t *row)
{
    const Params *params = job->params;
    const size_t bytes = job->in[0]->shape.row->bytes;
    const bool is_odd = sighting->kind != sighting->track.kind;
    const size_t start = is_odd && params->label ? params->label->offset : 0,
                 end = is_odd && params->label ? start + params->label->text_bytes : 0;
    uint8_t *kept = row_of_track(job, sighting->track.place);
    memcpy(kept, row, start);
    memcpy(kept + end, row + end, bytes - end);
    if (is_odd)
        sg_number_write(params->columns.kind, kept, sighting->track.kind);
}

static void write_box(const SgColumn *const columns[4], uint8_t *row, SgBox box)
{
    const double sides[] = { box.x, box.y, box.width, box.height };
    for (int i = 0; i < SG_COUNT(sides); i++)
        sg_number_write(columns[i], row, sides[i]);
}

static void write_track(const SgJob *job, uint32_t index, SgTrackReport track, bool seen)
{
    const Params *params = job->params;
    uint8_t *row = sg_row_widen(job->out[0], index, row_of_track(job, track.place),
                                job->in[0]->shape.row->bytes);
    latest_of(job)->places[index] = track.place;
    write_box(params->columns.box, row, track.box);
    write_box(&params->added[FROM_BOX], row, track.from);
    sg_number_write(params->added[ID], row, track.id);
    sg_number_write(params->added[FROM_SECONDS], row, track.from_seconds);
    sg_number_write(params->added[SEEN], row, seen);
    sg_number_write(params->added[AGE], row, track.age);
}

static void write_expected(const SgJob *job, uint32_t index, int place)
{
    const SgTrackerSettings *settings = &((const Params *)job->params)->settings;
    write_track(job, index, sg_tracker_expect(job->kept, settings, place), false);
}

static void add_hidden(const SgJob *job, Latest *latest)
{
    const SgTrackerSettings *settings = &((const Params *)job->params)->settings;
    for (int place = 0; (place = sg_tracker_find_hidden(job->kept, settings, place)) >= 0;
         place++) {
        if (latest->count < (uint32_t)job->out[0]->shape.height)
            write_expected(job, latest->count++, place);
        else
            latest->overflowed = true;
    }
}

static SgStatus coast(const SgJob *job)
{
    Latest *latest = latest_of(job);
    if (!sg_tracker_coast(job->kept, &((const Params *)job->params)->settings, job))
        *latest = (Latest){ 0 };
    for (uint32_t i = 0; i < latest->count; i++)
        write_expected(job, i, latest->places[i]);
    sg_table_finish(job->out[0], latest->count, latest->overflowed);
    return SG_OK;
}

static SgStatus look(const SgJob *job)
{
    const Params *params = job->params;
    const SgView *in = job->in[0];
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
    *latest = (Latest){ .overflowed = rows.overflowed };
    for (uint32_t i = 0; i < rows.count; i++) {
        if (sightings[i].track.exists)
            keep_row(job, &sightings[i], sg_table_row(in, i));
        if (sightings[i].track.id)
            write_track(job, latest->count++, sightings[i].track, true);
    }
    if (params->hidden)
        add_hidden(job, latest);
    sg_table_finish(job->out[0], latest->count, latest->overflowed);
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
      .help = "The rows that belong to a track, each with its id, which counts from 1, its age, "
              "its most frequent class, and where it came from. While the boxes are held back, the "
              "tracks "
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
    { PARAM("hidden", BOOL, hidden), .flags = SG_PARAM_FIXED, .initial = "false",
      .help = "Also gives a row, with seen 0, for each track that was missed within max-age" },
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
