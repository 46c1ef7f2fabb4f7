/* Finds which outputs of a detector are its boxes, scores and classes. Exporters agree on neither
 * their order nor their names: one calls its logits "labels", and another only numbers them. */
#include <string.h>

#include "nodes/network/onnx/model.h"

typedef struct Role {
    const char *name;
    const char *words[2];
    bool (*suits)(const SgTensorType *type, bool has_word);
} Role;

static bool has_floats(const SgTensorType *type)
{
    return type->item == SG_ITEM_F32 || type->item == SG_ITEM_F16;
}

static bool may_be_boxes(const SgTensorType *type, bool has_word)
{
    return has_floats(type) && (type->rank == 2 || type->rank == 3) &&
           (type->dims[type->rank - 1] == 4 || (has_word && type->dims[type->rank - 1] < 0));
}

static bool may_be_scores(const SgTensorType *type, bool has_word)
{
    (void)has_word;
    return has_floats(type) && type->rank <= 3;
}

static bool may_be_classes(const SgTensorType *type, bool has_word)
{
    return has_word && type->rank <= 2;
}

/* The first free output that suits the role and has one of its words, or else just suits it. */
static int find_output(const SgModelSide *out, const Role *role)
{
    int found = -1;
    for (int i = 0; i < out->count; i++) {
        const bool has_word =
            strcasestr(out->names[i], role->words[0]) || strcasestr(out->names[i], role->words[1]);
        if (out->ports[i].role || !role->suits(&out->types[i], has_word))
            continue;
        if (has_word)
            return i;
        found = found < 0 ? i : found;
    }
    return found;
}

void sg_model_find_roles(SgModel *model)
{
    static const Role roles[] = { { "boxes", { "box", "dets" }, may_be_boxes },
                                  { "scores", { "score", "logit" }, may_be_scores },
                                  { "classes", { "class", "label" }, may_be_classes } };
    for (const Role *role = roles; role < roles + SG_COUNT(roles); role++) {
        const int found = find_output(&model->out, role);
        if (found < 0)
            return;
        model->out.ports[found].role = role->name;
    }
}

const SgTensorType *sg_model_output_for(const SgModel *model, const char *role)
{
    for (int i = 0; i < model->out.count; i++)
        if (model->out.ports[i].role && !strcmp(model->out.ports[i].role, role))
            return &model->out.types[i];
    return NULL;
}
