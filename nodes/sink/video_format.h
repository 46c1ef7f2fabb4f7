/* The adapters of sinks that write video files. Each turns colour into the 4:2:0 that the file's
 * encoder takes, which also halves what comes down from a GPU. Other images pass as they are. */
#ifndef SG_SINK_VIDEO_FORMAT_H
#define SG_SINK_VIDEO_FORMAT_H

#include <streamgraph/node.h>

/* `extension` has its dot. */
const SgNodeType *sg_video_format_for(const char *extension);

#endif
