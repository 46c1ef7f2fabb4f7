/* What a model says about itself. The keys are those that Ultralytics and YOLOv5 write, and
 * `layout`, which names a layout of the detect node outright. */
#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/model.h"

enum {
    LAYOUT,
    NAMES,
    SIZE,
    TASK,
    DESCRIPTION,
    HEAD,
    END_TO_END,
    ARGUMENTS,
    STRIDE,
    KEYS,
};

static const char *const keys[KEYS] = {
    [LAYOUT] = "layout",
    [NAMES] = "names",
    [SIZE] = "imgsz",
    [TASK] = "task",
    [DESCRIPTION] = "description",
    [HEAD] = "head",
    [END_TO_END] = "end2end",
    [ARGUMENTS] = "args",
    [STRIDE] = "stride",
};

static bool mentions(const char *text, const char *word)
{
    return text && strcasestr(text, word);
}

/* From a Python dictionary or list, such as {0: 'person', 1: 'bicycle'}, to lines. Returns their
 * count. */
static int list_names(char *lines, const char *text)
{
    int count = 0;
    while ((text = strpbrk(text, "'\""))) {
        char *end = lines;
        const char quote = *text++;
        for (; *text && *text != quote; text++) {
            text += text[0] == '\\' && text[1];
            *end++ = *text;
        }
        text += *text != '\0';
        if (text[strspn(text, " ")] == ':')
            continue;
        *end++ = '\n';
        lines = end;
        count++;
    }
    *lines = '\0';
    return count;
}

static const char *layout_of(char *const values[KEYS], const SgTensorType *output, int classes)
{
    if (values[LAYOUT])
        return values[LAYOUT];
    const int64_t columns = output->rank == 3 ? output->dims[2] : 0;
    if (!values[TASK] && !mentions(values[DESCRIPTION], "Ultralytics"))
        return values[STRIDE] && classes && columns == 5 + classes ? "yolov5" : "";
    if (values[TASK] && strcmp(values[TASK], "detect") != 0)
        return "";
    if (mentions(values[DESCRIPTION], "detr") || mentions(values[HEAD], "detr"))
        return "detr";
    if (columns != 6)
        return "yolov8";
    return mentions(values[END_TO_END], "true") || mentions(values[ARGUMENTS], "'nms': True") ||
                   mentions(values[DESCRIPTION], "YOLO")
               ? "rows"
               : "";
}

/* The size is written as [height, width], or as one number for both. */
static void wish_for_size(SgTensorType *input, const char *text)
{
    char *end;
    const long height = strtol(text + strspn(text, "[( "), &end, 10),
               width = *end == ',' ? strtol(end + 1, NULL, 10) : height;
    if (input->rank != 4 || height < 1 || width < 1)
        return;
    int64_t *size = input->dims + (input->dims[1] < 0 && input->dims[3] > 0 ? 1 : 2);
    size[0] = size[0] < 0 ? height : size[0];
    size[1] = size[1] < 0 ? width : size[1];
}

static SgStatus interpret(SgModel *model, char *const values[KEYS], SgError *error)
{
    const char *names = values[NAMES] ? values[NAMES] : "";
    model->labels = malloc(strlen(names) + 1);
    if (!model->labels)
        return sg_infer_no_memory(error);
    model->layout =
        strdup(layout_of(values, &model->out.types[0], list_names(model->labels, names)));
    if (values[SIZE])
        wish_for_size(&model->wishes[0], values[SIZE]);
    return model->layout ? SG_OK : sg_infer_no_memory(error);
}

SgStatus sg_model_read_metadata(SgModel *model, SgError *error)
{
    OrtModelMetadata *metadata;
    SG_TRY(ORT(SessionGetModelMetadata(model->session, &metadata)));
    char *values[KEYS] = { 0 };
    SgStatus status = SG_OK;
    for (int i = 0; i < KEYS && !status; i++)
        status = ORT(
            ModelMetadataLookupCustomMetadataMap(metadata, sg_ort.allocator, keys[i], &values[i]));
    if (!status)
        status = interpret(model, values, error);
    for (int i = 0; i < KEYS; i++)
        sg_ort_free(values[i]);
    sg_ort.ReleaseModelMetadata(metadata);
    return status;
}
