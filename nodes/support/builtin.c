/* The lists of nodes/meson.build, as tables. */
#include <streamgraph/graph.h>

#include "nodes/lists.h"
#include "nodes/sink/writer.h"
#include "nodes/source/feed.h"

#define DECLARE(type, name) extern const type name;
#define ADDRESS(type, name) &(name),

EACH_NODE(DECLARE)
EACH_FEED(DECLARE)
EACH_WRITER(DECLARE)
EACH_CODEC(DECLARE)

const SgFeed *const sg_feeds[] = { EACH_FEED(ADDRESS) NULL };
const SgWriter *const sg_writers[] = { EACH_WRITER(ADDRESS) NULL };
const SgCodec *const sg_codecs[] = { EACH_CODEC(ADDRESS) NULL };

SgModule sg_module_video = { "video", "GStreamer", "gstreamer1.0-streamgraph", .loaded_by = 0 };

const SgNodeType *const *sg_types_builtin(void)
{
    static const SgNodeType *const types[] = { EACH_NODE(ADDRESS) NULL };
    return types;
}
