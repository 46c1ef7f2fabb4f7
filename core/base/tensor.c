#include <inttypes.h>
#include <stdio.h>

#include "core/base/base.h"
#include "core/base/shape.h"

static const SgItemInfo items[] = {
    [SG_ITEM_F32] = { "f32", 4 }, [SG_ITEM_F16] = { "f16", 2 }, [SG_ITEM_F64] = { "f64", 8 },
    [SG_ITEM_U8] = { "u8", 1 },   [SG_ITEM_U16] = { "u16", 2 }, [SG_ITEM_U32] = { "u32", 4 },
    [SG_ITEM_U64] = { "u64", 8 }, [SG_ITEM_I8] = { "i8", 1 },   [SG_ITEM_I16] = { "i16", 2 },
    [SG_ITEM_I32] = { "i32", 4 }, [SG_ITEM_I64] = { "i64", 8 }, [SG_ITEM_BOOL] = { "bool", 1 },
};

const SgItemInfo *sg_item_info(SgItemType item)
{
    return (unsigned)item < SG_COUNT(items) && items[item].name ? &items[item] : NULL;
}

SgTensorText sg_tensor_text(const SgTensorType *type)
{
    const SgItemInfo *item = sg_item_info(type->item);
    SgTensorText text;
    char *at = text.text + sprintf(text.text, "%s [", item ? item->name : "?");
    for (int i = 0; i < type->rank && i < SG_MAX_RANK; i++) {
        at = stpcpy(at, i ? ", " : "");
        at += type->dims[i] < 0 ? sprintf(at, "?") : sprintf(at, "%" PRId64, type->dims[i]);
    }
    stpcpy(at, "]");
    return text;
}

SgStatus sg_tensor_check(const SgTensorType *type, SgError *error)
{
    const SgItemInfo *item = sg_item_info(type->item);
    if (!type->preset || !type->layout || !type->labels)
        return sg_error_set(error, SG_ERROR_USAGE, "make a tensor's shape with sg_tensor_shape()");
    if (!item || type->rank < 0 || type->rank > SG_MAX_RANK)
        return sg_error_set(error, SG_ERROR_USAGE,
                            "a tensor needs an item type, and has at most %d dimensions",
                            SG_MAX_RANK);
    if (type->extras < 0)
        return sg_error_set(error, SG_ERROR_USAGE, "a tensor's extras cannot be negative");
    int32_t bytes = item->bytes;
    for (int i = 0; i < type->rank; i++)
        if (type->dims[i] < 1 || __builtin_mul_overflow(bytes, type->dims[i], &bytes))
            return sg_error_set(error, SG_ERROR_USAGE, "a tensor of %s is %s",
                                sg_tensor_text(type).text,
                                type->dims[i] < 1 ? "empty" : "too large; the limit is 2 GiB");
    return SG_OK;
}

SgStatus sg_tensor_shape(SgShape *shape, const SgTensorType *given, SgError *error)
{
    SgTensorType type = *given;
    type.layout = type.layout ? type.layout : "";
    type.labels = type.labels ? type.labels : "";
    type.preset = type.preset ? type.preset : "";
    SG_TRY(sg_tensor_check(&type, error));
    for (int i = type.rank; i < SG_MAX_RANK; i++)
        type.dims[i] = 0;
    SgStrings text = { (const char *const[]){ type.layout, type.labels, type.preset }, 3 };
    SG_TRY(sg_strings_keep(&text, error));
    type.layout = text.items[0];
    type.labels = text.items[1];
    type.preset = text.items[2];
    *shape = (SgShape){ .format = SG_FORMAT_TENSOR, .tensor = type };
    return SG_OK;
}

const SgTensorType *sg_tensor_type(const SgShape *shape)
{
    return shape->format == SG_FORMAT_TENSOR ? &shape->tensor : NULL;
}
