#include "nodes/sink/video_out.h"

#include <inttypes.h>

static SgStatus open_writer(SgVideoOut *video, const char *path, const char *gst, SgError *error)
{
    const SgInnerParam params[] = { { "path", .string = path },
                                    { "gst", .string = gst },
                                    { "fps", .number = video->series->fps },
                                    { "flags", .number = sg_series_flags(video->series) },
                                    { 0 } };
    return sg_inner_open(&video->writer, video->series->node, &sg_module_video, "video-writer",
                         params, error);
}

/* For files, this first writer gets no frame. It finds a missing module or encoder at the start. */
SgStatus sg_video_out_open(SgVideoOut *video, SgSeries *series, const char *gst, SgError *error)
{
    video->series = series;
    return open_writer(video, series->path, gst, error);
}

SgStatus sg_video_out_end_clip(SgVideoOut *video, SgError *error)
{
    video->series->has_origin = false;
    return sg_video_out_close(video, false, error);
}

SgStatus sg_video_out_write(SgVideoOut *video, const SgJob *job)
{
    SgSeries *series = video->series;
    if (job->held_back) {
        video->held_back++;
        return series->clips ? sg_video_out_end_clip(video, job->error) : SG_OK;
    }
    const SgShape *shape = &job->in[0]->shape;
    /* A camera may come back at another size, and a file has only one. */
    const bool resized =
        (series->seconds > 0 || series->clips || sg_node_is_endless(series->node)) &&
        (shape->width != video->width || shape->height != video->height);
    if (*series->path && (!video->writer.type || resized || sg_series_is_due(series, job))) {
        SG_TRY(sg_video_out_close(video, false, job->error));
        SG_TRY(sg_series_begin(series, job, video->path));
        SG_TRY(open_writer(video, video->path, "", job->error));
        video->width = shape->width;
        video->height = shape->height;
    }
    /* Where frames are spaced by their numbers, those that were held back leave no pause. */
    SgJob renumbered = *job;
    renumbered.frame -= video->held_back;
    const SgStatus status = sg_inner_run(&video->writer, &renumbered);
    video->left_out += status == SG_SKIP;
    return status == SG_SKIP ? SG_OK : status;
}

SgStatus sg_video_out_close(SgVideoOut *video, bool run_failed, SgError *error)
{
    if (video->left_out)
        sg_node_report(video->series->node, SG_NOTICE_WARNING, 1,
                       "%s has one frame rate, and left out %" PRId64
                       " that came faster; .mkv and .mp4 keep every frame",
                       video->path, video->left_out);
    video->left_out = 0;
    video->writer.node.run_failed = run_failed;
    return sg_inner_close(&video->writer, error);
}
