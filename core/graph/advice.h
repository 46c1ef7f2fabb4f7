/* What to tell someone who has wired an output to an input that does not take its format. */
#ifndef SG_CORE_ADVICE_H
#define SG_CORE_ADVICE_H

#include <streamgraph/node.h>

#include "core/base/shape.h"

/* "; put a ... node between them", or "" if no type would help. */
SgLabel sg_advise_converter(uint64_t given, const SgPort *port);

#endif
