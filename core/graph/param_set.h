/* One node's params struct, counted. Only the graph changes its own in place. A run makes a new
 * set for each change, since its plans go on using the earlier ones. */
#ifndef SG_CORE_PARAM_SET_H
#define SG_CORE_PARAM_SET_H

#include <stdalign.h>
#include <stdatomic.h>

#include <streamgraph/node.h>

typedef struct SgParamSet {
    atomic_int references;
    const SgNodeType *type;
    uint64_t given; /* see SgSetup */
    alignas(max_align_t) uint8_t values[];
} SgParamSet;

/* These two return NULL if there is no memory. A new set holds zeros. */
SgParamSet *sg_param_set_create(const SgNodeType *type);
SgParamSet *sg_param_set_copy(const SgParamSet *set);

static inline void sg_param_set_mark_given(SgParamSet *set, const SgParam *param)
{
    set->given |= UINT64_C(1) << (param - set->type->params);
}

bool sg_param_set_equal(const SgParamSet *a, const SgParamSet *b);

SgParamSet *sg_param_set_ref(SgParamSet *set);
void sg_param_set_unref(SgParamSet **set);

#endif
