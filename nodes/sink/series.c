#include "nodes/sink/series.h"

#include <math.h>
#include <string.h>

#include "nodes/support/template.h"
#include "nodes/support/time_text.h"

/* A frame that is on a boundary but for the rounding of its time starts the new segment. */
static const double SLACK_SECONDS = 1e-4;

SgStatus sg_series_init(SgSeries *series, const SgSink *sink, SgError *error)
{
    const SgSinkParams *params = sink->params;
    const char *path = params->path;
    *series = (SgSeries){ sink->node,        path,         params->segment,
                          params->fps,       params->sync, sink->has_table,
                          .first_number = -1 };
    SG_TRY(sg_output_check_path(path, error));
    sg_retention_init(&series->retention, sink->node, path, sink->limits);
    if (sg_template_has_number(path) || sg_template_has_time(path))
        return SG_OK;
    if (params->segment > 0)
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: each segment needs a name; put {time} or %%04d in the path", path);
    if (sg_limits_are_set(sink->limits))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: keep and max-size delete only files that are numbered or named by "
                            "time; put {time} or %%04d in the path",
                            path);
    return SG_OK;
}

SgStatus sg_series_note_frame(SgSeries *series, const SgSinkFrame *frame, SgError *error)
{
    return sg_retention_start(&series->retention, frame->row_type, error);
}

void sg_series_end(SgSeries *series)
{
    sg_retention_stop(&series->retention);
}

static bool has_column(const SgSeries *series)
{
    return series->is_of_rows && sg_template_has_column(series->path);
}

bool sg_series_has_fields(const SgSeries *series)
{
    return sg_template_has_fields(series->path) || has_column(series);
}

/* Every video has the same times, so a file that has one in its name may be of another video. And
 * any two rows may come to the same name. */
static bool never_replaces(const SgSeries *series)
{
    return sg_template_has_time(series->path) ||
           (series->is_of_rows && sg_series_has_fields(series));
}

/* With an `owner` to fill in, the files are shared. */
static SgStatus claim(const SgSeries *series, SgNode **owner, SgError *error)
{
    /* With {name} or a column, no name is known yet. */
    if (!strcmp(series->path, "-") || sg_template_has_name(series->path) || has_column(series))
        return SG_OK;
    /* Two numbered paths can first name the same file where one gains a digit, as %d and %02d do
     * at 10, so each power of ten is claimed. */
    const int64_t last = sg_template_has_number(series->path) ? 1000000000 : 0;
    for (int64_t number = 0; number <= last; number = number ? 10 * number : 10) {
        char file[PATH_MAX];
        SG_TRY(sg_template_expand(file, series->path, (SgFields){ number, .name = "" }, error));
        if (owner && !number)
            SG_TRY(sg_node_share_file(series->node, file, owner, error));
        else if (!owner || *owner == series->node)
            SG_TRY(sg_node_claim_file(series->node, file, SG_FILE_WRITE, error));
    }
    return SG_OK;
}

SgStatus sg_series_claim(const SgSeries *series, SgError *error)
{
    return claim(series, NULL, error);
}

SgStatus sg_series_share(const SgSeries *series, SgNode **owner, SgError *error)
{
    *owner = series->node;
    return claim(series, owner, error);
}

/* No thread names a file before one of them has settled this, so none counts the run's own. */
static SgStatus find_first_number(SgSeries *series, SgError *error)
{
    int64_t unknown = -1, next = 0;
    if (series->first_number != unknown)
        return SG_OK;
    if (sg_node_is_endless(series->node) && sg_template_has_number(series->path))
        SG_TRY(sg_template_find_next_number(series->path, series->is_of_rows, &next, error));
    atomic_compare_exchange_strong(&series->first_number, &unknown, next);
    return SG_OK;
}

static double utc_of(const SgSinkFrame *frame)
{
    return frame->has_time ? frame->utc : 0;
}

SgStatus sg_series_name(SgSeries *series, int64_t number, const SgSinkFrame *frame,
                        char path[PATH_MAX], SgError *error)
{
    SG_TRY(find_first_number(series, error));
    const SgTimeText time =
        sg_time_in_a_name(sg_sink_frame_time(frame, series->fps), utc_of(frame));
    const SgFields fields = { series->first_number + number, frame->name, time.text,
                              frame->row_type, frame->row };
    SG_TRY(sg_template_expand(path, series->path, fields, error));
    if (!sg_series_has_fields(series))
        return SG_OK;
    /* Numbers go on rising, so such names never repeat and need not be remembered. */
    const bool is_new = sg_template_has_number(series->path) || never_replaces(series);
    return sg_node_claim_file(series->node, path, is_new ? SG_FILE_WRITE_NUMBERED : SG_FILE_WRITE,
                              error);
}

SgOutputParams sg_series_output(SgSeries *series, uint32_t flags)
{
    return (SgOutputParams){
        .flags = flags | (series->sync ? SG_OUTPUT_SYNC : 0) |
                 (never_replaces(series) ? SG_OUTPUT_NEVER_REPLACES : 0),
        .on_growth = series->retention.limits.bytes > 0 ? sg_retention_note_growth : NULL,
        .watcher = &series->retention,
    };
}

void sg_series_say_unwritten(const SgSeries *series)
{
    if (!sg_series_has_fields(series))
        sg_node_report(series->node, SG_NOTICE_WARNING, 1,
                       "%s is not written: every frame was held back", series->path);
}

static double span_of(const SgSeries *series, const SgSinkFrame *frame)
{
    const double elapsed = sg_sink_frame_time(frame, series->fps) - series->origin + SLACK_SECONDS;
    return series->seconds > 0 ? floor((utc_of(frame) > 0 ? frame->utc : elapsed) / series->seconds)
                               : 0;
}

bool sg_series_is_due(const SgSeries *series, const SgSinkFrame *frame)
{
    /* A clock that is set back starts a file too, but a frame that is only a little early does not.
     */
    const double span = span_of(series, frame);
    return !series->begun || span > series->span || (utc_of(frame) > 0 && span < series->span - 1);
}

SgStatus sg_series_begin(SgSeries *series, const SgSinkFrame *frame, char path[PATH_MAX],
                         SgError *error)
{
    if (!series->has_origin)
        series->origin = sg_sink_frame_time(frame, series->fps);
    series->has_origin = true;
    series->span = span_of(series, frame);
    return sg_series_name(series, series->begun++, frame, path, error);
}
