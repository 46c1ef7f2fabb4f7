/* What the video module exports. The built-in source and sink use these types as inner nodes. */
#include "nodes/video/video.h"

SG_API const char sg_module_version[];
const char sg_module_version[] = SG_VERSION;

const SgNodeType *const sg_plugin_types[] = { &sg_video_reader, &sg_video_writer, NULL };
