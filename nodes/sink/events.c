#include "nodes/sink/events.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_BYTES = 1 << 30,
    ALIGNMENT = 16,
    VIEWS = 3,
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
    SgSinkFrame frame; /* it points at the rest */
    SgView views[VIEWS];
    char name[NAME_MAX + 32];
    _Alignas(ALIGNMENT) uint8_t data[];
};

/* A program's times may go back, and frames from before such a jump are not near. */
static bool is_within(double earlier, double later, double seconds)
{
    return fabs(later - earlier) <= seconds + SLACK_SECONDS;
}

/* Copies a view's rows to `data`, or with NULL only counts the bytes that they need. */
static size_t copy_view(SgView *copy, const SgView *view, uint8_t *data)
{
    size_t used = 0, row_bytes;
    for (int plane = 0, rows;
         view && view->data[0] && sg_shape_plane(&view->shape, plane, &row_bytes, &rows); plane++) {
        if (data) {
            copy->data[plane] = data + used;
            copy->stride[plane] = (ptrdiff_t)row_bytes;
            for (int y = 0; y < rows; y++)
                memcpy(data + used + (size_t)y * row_bytes,
                       view->data[plane] + y * view->stride[plane], row_bytes);
        }
        used += (row_bytes * (size_t)rows + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return used;
}

static size_t count_bytes(const SgSinkFrame *frame)
{
    return sizeof(SgWaitingFrame) + copy_view(NULL, frame->value, NULL) +
           copy_view(NULL, frame->normals, NULL) + copy_view(NULL, frame->colors, NULL);
}

static void keep(SgWaitingFrame *waiting, const SgSinkFrame *frame)
{
    SgSinkFrame *kept = &waiting->frame;
    const SgView **const views[VIEWS] = { &kept->value, &kept->normals, &kept->colors };
    uint8_t *data = waiting->data;
    *kept = *frame;
    snprintf(waiting->name, sizeof(waiting->name), "%s", frame->name);
    kept->name = waiting->name;
    for (int i = 0; i < VIEWS; i++) {
        if (!*views[i])
            continue;
        waiting->views[i] = **views[i];
        data += copy_view(&waiting->views[i], *views[i], data);
        *views[i] = &waiting->views[i];
    }
}

static void free_spares(SgWaitingFrame **spares)
{
    while (*spares) {
        SgWaitingFrame *frame = *spares;
        *spares = frame->next;
        free(frame);
    }
}

/* Spares are freed when the size changes, so that they never add to the most that has waited. */
static SgWaitingFrame **spares_for(SgEvents *events, size_t bytes)
{
    SgWaitingFrame **spares =
        bytes == sizeof(SgWaitingFrame) ? &events->spare_without_data : &events->spare;
    if (*spares && (*spares)->bytes != bytes)
        free_spares(spares);
    return spares;
}

static SgWaitingFrame *take_memory(SgEvents *events, size_t bytes)
{
    SgWaitingFrame **spares = spares_for(events, bytes), *frame = *spares;
    if (!frame)
        return malloc(bytes);
    *spares = frame->next;
    return frame;
}

static SgStatus write_oldest(SgEvents *events, SgError *error)
{
    SgWaitingFrame *oldest = events->oldest;
    SgSink *sink = events->sink;
    const SgStatus status =
        events->failed ? SG_OK : sink->writer->write(sink, &oldest->frame, error);
    events->failed |= status != SG_OK;
    if (events->unsettled == oldest)
        events->unsettled = oldest->next;
    events->oldest = oldest->next;
    events->bytes -= oldest->bytes;
    SgWaitingFrame **spares = spares_for(events, oldest->bytes);
    oldest->next = *spares;
    *spares = oldest;
    return status;
}

static SgStatus make_room(SgEvents *events, size_t bytes, double time, SgError *error)
{
    while (events->oldest && events->bytes + bytes > MOST_BYTES) {
        if (events->oldest == events->unsettled && !events->has_warned) {
            sg_node_report(events->sink->node, SG_NOTICE_WARNING, 1,
                           "before is cut to %.1f s, which fill its 1 GiB; resize the frames",
                           time - events->oldest->time);
            events->has_warned = true;
        }
        SG_TRY(write_oldest(events, error));
    }
    return SG_OK;
}

static SgStatus enqueue(SgEvents *events, const SgSinkFrame *frame, double time, SgError *error)
{
    const size_t bytes = count_bytes(frame);
    SG_TRY(make_room(events, bytes, time, error));
    SgWaitingFrame *waiting = take_memory(events, bytes);
    if (!waiting)
        return sg_no_memory(error);
    *waiting = (SgWaitingFrame){ .bytes = bytes, .time = time };
    keep(waiting, frame);

    *(events->oldest ? &events->newest->next : &events->oldest) = waiting;
    events->newest = waiting;
    events->bytes += bytes;
    if (!frame->in_event && !events->unsettled)
        events->unsettled = waiting;
    return SG_OK;
}

static void set_in_event(SgSinkFrame *frame, bool in_event)
{
    frame->in_event = in_event;
    frame->held_back = !in_event || !frame->value->data[0];
}

static void settle(SgEvents *events, double time, bool is_event)
{
    for (SgWaitingFrame *waiting; (waiting = events->unsettled);
         events->unsettled = waiting->next) {
        const bool near = is_within(waiting->time, time, events->sink->params->before);
        if (near && !is_event)
            break;
        set_in_event(&waiting->frame, near);
    }
}

static SgStatus write_settled(SgEvents *events, int most, SgError *error)
{
    for (int writes = 0; writes < most && events->oldest && events->oldest != events->unsettled;) {
        writes += !events->oldest->frame.held_back;
        SG_TRY(write_oldest(events, error));
    }
    return SG_OK;
}

SgStatus sg_events_catch_up(SgEvents *events, SgError *error)
{
    return write_settled(events, INT_MAX, error);
}

SgStatus sg_events_add(SgEvents *events, const SgSinkFrame *frame, SgError *error)
{
    SgSink *sink = events->sink;
    const SgSinkParams *params = sink->params;
    const double time = sg_sink_frame_time(frame, params->fps);
    if (frame->in_event) {
        events->in_event = true;
        events->latest_event = time;
    }
    settle(events, time, frame->in_event);
    SG_TRY(write_settled(events, 1 + (int)ceil(params->before / DRAIN_SECONDS), error));
    events->in_event &= is_within(events->latest_event, time, params->after);
    SgSinkFrame widened = *frame;
    set_in_event(&widened, events->in_event);
    const bool waits = events->oldest || (!widened.in_event && params->before > 0);
    return waits ? enqueue(events, &widened, time, error)
                 : sink->writer->write(sink, &widened, error);
}

SgStatus sg_events_close(SgEvents *events, SgError *error)
{
    SgStatus status = SG_OK;
    while (events->oldest) {
        const SgStatus written = write_oldest(events, error);
        status = status ? status : written;
    }
    free_spares(&events->spare);
    free_spares(&events->spare_without_data);
    return status;
}
