#include "core/run/source.h"

#include <math.h>

/* Keeps times apart where nothing says how far apart they are. */
static const double SHORTEST_PERIOD = 1e-3;
/* Times that go back by no more seconds than this are only out of order. */
static const double LONGEST_DISORDER = 0.25;

void sg_source_discard_head(SgSource *source)
{
    sg_parcel_return(&source->head);
    source->state = SG_HEAD_EMPTY;
}

/* In poor light, a camera gives fewer frames than it claims to. */
double sg_source_period(const SgSource *source)
{
    const double rate = source->latest.frame_rate;
    return fmax(rate > 0 ? 1 / rate : 0, source->interval);
}

static double utc_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A stream's clock starts anywhere, and starts over when a file loops or a camera is back. */
static double steady_time(SgSource *source, double on_stream, bool keep, SgStamp *stamp)
{
    const SgStamp *latest = &source->latest;
    const bool was_lost = atomic_exchange(&source->node->was_lost, false);
    const double frames = (double)(stamp->number - latest->number);
    /* It changes when the wall clock is set, which is no part of an outage. */
    const double clock_offset = utc_now() - (double)sg_now_ns() * 1e-9;
    if (!latest->has_time) {
        source->shift = keep ? 0 : -on_stream;
    } else if (was_lost || on_stream + source->shift <= latest->time) {
        const double period = latest->frame_rate > 0 ? 1 / latest->frame_rate : source->interval;
        const double gap = source->node->node->live
                               ? stamp->utc - latest->utc - (clock_offset - source->clock_offset)
                               : frames * period;
        const double back = latest->time - (on_stream + source->shift);
        stamp->breaks += was_lost || (!source->node->node->live && back > LONGEST_DISORDER);
        source->shift = latest->time + fmax(gap, SHORTEST_PERIOD) - on_stream;
    } else {
        source->interval = (on_stream + source->shift - latest->time) / frames;
    }
    source->clock_offset = clock_offset;
    return on_stream + source->shift;
}

static SgStamp stamp_arrival(SgSource *source, const SgArrival *arrival, int64_t number)
{
    const bool live = source->node->node->live;
    SgStamp stamp = { .number = number,
                      .arrived_ns = sg_now_ns(),
                      .waited_ns = arrival->waited_ns > 0 ? arrival->waited_ns : 0,
                      .frame_rate = arrival->frame_rate,
                      .has_time = arrival->has_time || live,
                      .breaks = source->latest.breaks };
    if (live)
        stamp.utc = arrival->utc > 0 ? arrival->utc : utc_now();
    if (stamp.has_time)
        stamp.time =
            steady_time(source, arrival->has_time ? arrival->time : (double)stamp.arrived_ns * 1e-9,
                        arrival->keeps_time, &stamp);
    return stamp;
}

static SgStatus fill_head(SgSource *source, const SgArrival *arrival, SgError *error)
{
    const SgDevices *devices = &source->node->services->devices;
    SgCheckedLoan checked = { .loan = arrival->loan };
    checked.loan.stream = NULL;
    SG_TRY(arrival->loan.view.data[0] ? sg_loan_check(&checked, &arrival->loan, devices, error)
                                      : sg_shape_check(&arrival->loan.view.shape, error));
    memcpy(source->head.cookie, arrival->cookie, sizeof(arrival->cookie));
    source->head.has_stream = arrival->has_stream;
    source->head.place_in_stream = arrival->place_in_stream;
    return sg_parcel_take(&source->head, &checked, devices, error);
}

/* The pictures of a folder differ as a matter of course, and have no time. */
static void note_size(SgSource *source, const SgShape *shape)
{
    if (source->latest.has_time && sg_format_is_image(shape->format) &&
        (shape->width != source->width || shape->height != source->height))
        sg_node_report(source->node->node, SG_NOTICE_WARNING, 1,
                       "frames are now %dx%d, after %dx%d; zones, crops and sizes that are given "
                       "in pixels stay as they are",
                       shape->width, shape->height, source->width, source->height);
    source->width = shape->width;
    source->height = shape->height;
}

static SgStatus read_head(SgSource *source, bool may_skip, SgError *error)
{
    SgRunNode *node = source->node;
    SgArrival arrival = { 0 };
    const SgStatus status = node->spec.type->next(node->node, &arrival, sg_error_blank(error));
    if (status == SG_AGAIN || status == SG_END)
        return status;
    if (status && (status != SG_SKIP || !may_skip))
        return sg_error_complete(error, status == SG_SKIP ? SG_ERROR_FILE : status,
                                 "failed without saying why");

    const int64_t number = source->arrivals + arrival.dropped + arrival.unused_numbers;
    source->unused_numbers += arrival.unused_numbers;
    source->arrivals = number + 1;
    source->dropped += arrival.dropped + (source->state == SG_HEAD_FULL);
    sg_source_discard_head(source);
    if (status == SG_SKIP) {
        sg_journal_add(&node->services->journal, SG_NOTICE_SKIPPED, 1, error->message);
        source->head.stamp = (SgStamp){ .number = number };
        source->state = SG_HEAD_SKIPPED;
        return SG_OK;
    }
    if (fill_head(source, &arrival, error)) {
        if (arrival.loan.release)
            arrival.loan.release(arrival.loan.opaque);
        return error->status;
    }
    note_size(source, &arrival.loan.view.shape);
    source->latest = source->head.stamp = stamp_arrival(source, &arrival, number);
    source->state = SG_HEAD_FULL;
    atomic_store_explicit(&node->last_frame_ns, source->latest.arrived_ns, memory_order_relaxed);
    return SG_OK;
}

SgStatus sg_source_read(SgSource *source, bool may_skip, SgError *error)
{
    const SgStatus status = read_head(source, may_skip, error);
    return status < 0 ? sg_error_prefix(error, "node \"%s\"", source->node->spec.name) : status;
}
