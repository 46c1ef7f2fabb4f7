/* A sink with no path drops every value. */
#include "nodes/sink/writer.h"

static bool takes(const SgSinkParams *params)
{
    return !*params->path;
}

const SgWriter sg_writer_nothing = { .takes = takes, .formats = SG_ANY_FORMAT | FORMAT(STREAM) };
