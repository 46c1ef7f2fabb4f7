#include "nodes/sink/events.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 1 << 30,
    ALIGNMENT = 16,
};

/* Writing all of `before` at once would make a camera drop frames just as the event begins. So new
 * frames queue behind the old ones, and the queue drains within this time. */
static const double DRAIN_SECONDS = 1;

/* A frame that is at the edge of an event but for the rounding of its time belongs to it. */
static const double SLACK_SECONDS = 1e-4;

struct SgWaitingFrame {
    SgWaitingFrame *next;
    size_t bytes; /* of this struct and its data */
    double time;
    SgJob job;
    SgView values[SG_MAX_PORTS];
    char name[NAME_MAX + 32];
    _Alignas(ALIGNMENT) uint8_t data[];
};

/* A program's times may go back, and frames from before such a jump are not near. */
static bool is_within(double earlier, double later, double seconds)
{
    return fabs(later - earlier) <= seconds + SLACK_SECONDS;
}

/* Copies the job's inputs into `frame`, or with NULL only counts the bytes that that needs. */
static size_t copy_values(SgWaitingFrame *frame, const SgJob *job)
{
    size_t used = 0, row_bytes;
    for (int port = 0; port < SG_MAX_PORTS; port++) {
        const SgView *value = job->in[port];
        if (value && frame) {
            frame->values[port] = *value;
            frame->job.in[port] = &frame->values[port];
        }
        for (int plane = 0, rows; value && sg_shape_plane(&value->shape, plane, &row_bytes, &rows);
             plane++) {
            if (frame) {
                frame->values[port].data[plane] = frame->data + used;
                frame->values[port].stride[plane] = (ptrdiff_t)row_bytes;
                for (int y = 0; y < rows; y++)
                    memcpy(frame->data + used + (size_t)y * row_bytes,
                           value->data[plane] + y * value->stride[plane], row_bytes);
            }
            used += (row_bytes * (size_t)rows + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        }
    }
    return sizeof(*frame) + used;
}

static void free_spares(SgEvents *events)
{
    while (events->spare) {
        SgWaitingFrame *frame = events->spare;
        events->spare = frame->next;
        free(frame);
    }
}

/* Spares are freed when the size changes, so that they never add to the most that has waited. */
static SgWaitingFrame *take_memory(SgEvents *events, size_t bytes)
{
    if (events->spare && events->spare->bytes != bytes)
        free_spares(events);
    SgWaitingFrame *frame = events->spare;
    if (!frame)
        return malloc(bytes);
    events->spare = frame->next;
    return frame;
}

static SgStatus write_oldest(SgEvents *events, SgError *error)
{
    SgWaitingFrame *frame = events->oldest;
    frame->job.error = error;
    const SgStatus status = events->failed ? SG_OK : events->write(&frame->job);
    events->failed |= status != SG_OK;
    if (events->unsettled == frame)
        events->unsettled = frame->next;
    events->oldest = frame->next;
    events->bytes -= frame->bytes;
    if (events->spare && events->spare->bytes != frame->bytes)
        free_spares(events);
    frame->next = events->spare;
    events->spare = frame;
    return status;
}

static SgStatus make_room(SgEvents *events, size_t bytes, double time, SgError *error)
{
    while (events->oldest && events->bytes + bytes > MOST_BYTES) {
        if (events->oldest == events->unsettled && !events->has_warned) {
            sg_node_report(events->node, SG_NOTICE_WARNING, 1,
                           "before is cut to %.1f s, which fill its 1 GiB; resize the frames",
                           time - events->oldest->time);
            events->has_warned = true;
        }
        SG_TRY(write_oldest(events, error));
    }
    return SG_OK;
}

static SgStatus enqueue(SgEvents *events, const SgJob *job, double time)
{
    const size_t bytes = copy_values(NULL, job);
    SG_TRY(make_room(events, bytes, time, job->error));
    SgWaitingFrame *frame = take_memory(events, bytes);
    if (!frame)
        return sg_no_memory(job->error);
    *frame = (SgWaitingFrame){ .bytes = bytes, .time = time, .job = *job };
    /* The job's own params and name last only as long as its frame. */
    snprintf(frame->name, sizeof(frame->name), "%s", job->input_name);
    frame->job.input_name = frame->name;
    frame->job.params = events->node->params;
    copy_values(frame, job);

    *(events->oldest ? &events->newest->next : &events->oldest) = frame;
    events->newest = frame;
    events->bytes += bytes;
    if (job->held_back && !events->unsettled)
        events->unsettled = frame;
    return SG_OK;
}

static void settle(SgEvents *events, double time, bool is_event)
{
    for (SgWaitingFrame *frame; (frame = events->unsettled); events->unsettled = frame->next) {
        const bool near = is_within(frame->time, time, events->before);
        if (near && !is_event)
            break;
        frame->job.held_back = !near;
    }
}

static SgStatus write_settled(SgEvents *events, int most, SgError *error)
{
    for (int writes = 0; writes < most && events->oldest && events->oldest != events->unsettled;) {
        writes += !events->oldest->job.held_back;
        SG_TRY(write_oldest(events, error));
    }
    return SG_OK;
}

SgStatus sg_events_catch_up(SgEvents *events, SgError *error)
{
    return write_settled(events, INT_MAX, error);
}

SgStatus sg_events_add(SgEvents *events, const SgJob *job, double time)
{
    if (!job->held_back) {
        events->in_event = true;
        events->latest_event = time;
    }
    settle(events, time, !job->held_back);
    SG_TRY(write_settled(events, 1 + (int)ceil(events->before / DRAIN_SECONDS), job->error));
    events->in_event &= is_within(events->latest_event, time, events->after);
    SgJob widened = *job;
    widened.held_back = !events->in_event;
    const bool waits = events->oldest || (widened.held_back && events->before > 0);
    return waits ? enqueue(events, &widened, time) : events->write(&widened);
}

SgStatus sg_events_close(SgEvents *events, SgError *error)
{
    SgStatus status = SG_OK;
    while (events->oldest) {
        const SgStatus written = write_oldest(events, error);
        status = status ? status : written;
    }
    free_spares(events);
    return status;
}
