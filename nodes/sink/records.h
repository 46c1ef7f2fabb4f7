/* A sink's frame as a codec of records takes it. */
#ifndef SG_SINK_RECORDS_H
#define SG_SINK_RECORDS_H

#include "nodes/codecs/records.h"
#include "nodes/sink/writer.h"

static inline SgRecord sg_record_of(const SgSink *sink, const SgSinkFrame *frame)
{
    return (SgRecord){ .frame = frame->number,
                       .sink = sink->node->name,
                       .name = frame->name,
                       .value = frame->value,
                       .has_time = frame->has_time,
                       .time = frame->time,
                       .utc = frame->utc,
                       .held_back = frame->held_back,
                       .mark_empty = sink->params->mark_empty };
}

#endif
