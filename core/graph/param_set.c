#include "core/graph/param_set.h"

#include <stdlib.h>

#include "core/graph/lists.h"
#include "core/graph/params.h"

SgParamSet *sg_param_set_create(const SgNodeType *type)
{
    SgParamSet *set = calloc(1, sizeof(*set) + type->params_size);
    if (set) {
        atomic_init(&set->references, 1);
        set->type = type;
    }
    return set;
}

static void each_list(SgParamSet *set, void (*action)(const SgParam *param, void *params))
{
    for (int i = 0; i < set->type->n_params; i++)
        if (sg_param_is_list(&set->type->params[i]))
            action(&set->type->params[i], set->values);
}

SgParamSet *sg_param_set_copy(const SgParamSet *set)
{
    SgParamSet *copy = sg_param_set_create(set->type);
    if (copy) {
        copy->given = set->given;
        memcpy(copy->values, set->values, set->type->params_size);
        each_list(copy, sg_list_ref);
    }
    return copy;
}

bool sg_param_set_equal(const SgParamSet *a, const SgParamSet *b)
{
    for (int i = 0; a != b && i < a->type->n_params; i++)
        if (!sg_param_equal(&a->type->params[i], a->values, b->values))
            return false;
    return true;
}

SgParamSet *sg_param_set_ref(SgParamSet *set)
{
    atomic_fetch_add(&set->references, 1);
    return set;
}

void sg_param_set_unref(SgParamSet **pointer)
{
    SgParamSet *set = *pointer;
    *pointer = NULL;
    if (!set || atomic_fetch_sub(&set->references, 1) > 1)
        return;
    each_list(set, sg_list_unref);
    free(set);
}
