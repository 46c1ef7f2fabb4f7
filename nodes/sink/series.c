#include "nodes/sink/series.h"

#include <math.h>
#include <string.h>

#include "nodes/support/template.h"
#include "nodes/support/time_text.h"

enum {
    SORTED_DIGITS = 6 /* names then sort by time for the first eleven days of a video */
};

/* A frame that is on a boundary but for the rounding of its time starts the new segment. */
static const double SLACK_SECONDS = 1e-4;

SgStatus sg_series_init(SgSeries *series, const SgSink *sink, SgError *error)
{
    const SgSinkParams *params = sink->params;
    const char *path = params->path;
    *series = (SgSeries){ sink->node,  path,         params->segment,
                          params->fps, params->sync, .first_number = -1 };
    SG_TRY(sg_output_check_path(path, error));
    if (params->segment > 0 && !sg_template_has_number(path) && !sg_template_has_time(path))
        return sg_error_set(error, SG_ERROR_GRAPH,
                            "%s: each segment needs a name; put {time} or %%04d in the path", path);
    return SG_OK;
}

/* Numbers and times go on rising, so such names never repeat and need not be remembered. */
static bool never_repeats(const SgSeries *series)
{
    return sg_template_has_number(series->path) || sg_template_has_time(series->path);
}

/* With an `owner` to fill in, the files are shared. */
static SgStatus claim(const SgSeries *series, SgNode **owner, SgError *error)
{
    /* With {name}, no name is known yet. */
    if (!strcmp(series->path, "-") || sg_template_has_name(series->path))
        return SG_OK;
    /* Two numbered paths can first name the same file where one gains a digit, as %d and %02d do
     * at 10, so each power of ten is claimed. */
    const int64_t last = sg_template_has_number(series->path) ? 1000000000 : 0;
    for (int64_t number = 0; number <= last; number = number ? 10 * number : 10) {
        char file[PATH_MAX];
        SG_TRY(sg_template_expand(file, series->path, number, "", error));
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
        SG_TRY(sg_template_find_next_number(series->path, &next, error));
    atomic_compare_exchange_strong(&series->first_number, &unknown, next);
    return SG_OK;
}

SgStatus sg_series_name(SgSeries *series, int64_t number, const SgSinkFrame *frame,
                        char path[PATH_MAX], SgError *error)
{
    SG_TRY(find_first_number(series, error));
    const SgTimeText time = !frame->has_time ? (SgTimeText){ "" }
                            : frame->utc > 0 ? sg_utc_text(frame->utc, SG_UTC_BASIC)
                                             : sg_seconds_text(frame->time, SORTED_DIGITS);
    SG_TRY(sg_template_expand_at(path, series->path, series->first_number + number, frame->name,
                                 time.text, error));
    if (!sg_template_has_fields(series->path))
        return SG_OK;
    return sg_node_claim_file(
        series->node, path, never_repeats(series) ? SG_FILE_WRITE_NUMBERED : SG_FILE_WRITE, error);
}

/* Every video has the same times, so a file that has one in its name may be of another video. */
uint32_t sg_series_flags(const SgSeries *series)
{
    return (series->sync ? SG_OUTPUT_SYNC : 0) |
           (sg_template_has_time(series->path) ? SG_OUTPUT_NEVER_REPLACES : 0);
}

void sg_series_say_unwritten(const SgSeries *series)
{
    if (!sg_template_has_fields(series->path))
        sg_node_report(series->node, SG_NOTICE_WARNING, 1,
                       "%s is not written: every frame was held back", series->path);
}

static double span_of(const SgSeries *series, const SgSinkFrame *frame)
{
    const double elapsed = sg_sink_frame_time(frame, series->fps) - series->origin + SLACK_SECONDS;
    return series->seconds > 0 ? floor(elapsed / series->seconds) : 0;
}

bool sg_series_is_due(const SgSeries *series, const SgSinkFrame *frame)
{
    return !series->begun || span_of(series, frame) > series->span;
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
