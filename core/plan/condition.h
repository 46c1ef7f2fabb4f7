/* The value that a `when` reads. */
#ifndef SG_CORE_CONDITION_H
#define SG_CORE_CONDITION_H

#include "core/base/base.h"

SgStatus sg_condition_check(const SgPort *port, const SgShape *shape, SgError *error);

/* `value` is in host memory, and has a shape that passed the check. Or it is a table of rows to
 * work on, which holds if it has any. */
bool sg_condition_holds(const SgView *value);

#endif
