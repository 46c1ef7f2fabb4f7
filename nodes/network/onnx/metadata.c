/* What a model says about itself. The keys are those that Ultralytics, YOLOv5, YOLOv9, RF-DETR and
 * RapidOCR write, and `preset` and `layout`, which take the words of those params. */
#include <json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes/network/onnx/call.h"
#include "nodes/network/onnx/inputs.h"

enum {
    PRESET,
    LAYOUT,
    NAMES,
    SIZE,
    TASK,
    DESCRIPTION,
    HEAD,
    KEYPOINTS,
    STRIDE,
    RF_DETR,
    CHARACTER,
    KEYS,
};

static const char *const keys[KEYS] = {
    [PRESET] = "preset",       [LAYOUT] = "layout",
    [NAMES] = "names",         [SIZE] = "imgsz",
    [TASK] = "task",           [DESCRIPTION] = "description",
    [HEAD] = "head",           [KEYPOINTS] = "kpt_shape",
    [STRIDE] = "stride",       [RF_DETR] = "rfdetr_inference", /* JSON */
    [CHARACTER] = "character",
};

enum {
    USUAL_MASKS = 32,
    MOST_NUMBER = 1 << 15, /* of classes, keypoints or pixels */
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

/* From "[a, b]", or one number for both. Gives zeros for anything else. */
static void read_pair(long pair[2], const char *text)
{
    char *end;
    pair[0] = strtol(text + strspn(text, "[( "), &end, 10);
    pair[1] = *end == ',' ? strtol(end + 1, NULL, 10) : pair[0];
    if (pair[0] < 1 || pair[1] < 1 || pair[0] > MOST_NUMBER || pair[1] > MOST_NUMBER)
        pair[0] = pair[1] = 0;
}

/* A YOLO that segments has a second output of masks, and each box has a weight for each. */
static int count_extras(const SgModel *model, char *const values[KEYS])
{
    const SgTensorType *masks = &model->out.types[1];
    long keypoints[2];
    read_pair(keypoints, values[KEYPOINTS] ? values[KEYPOINTS] : "");
    if (model->out.count != 2 || masks->rank != 4)
        return (int)(keypoints[0] * keypoints[1]);
    if (values[NAMES] && (values[STRIDE] || mentions(values[TASK], "segment")))
        return masks->dims[1] > 0 && masks->dims[1] < MOST_NUMBER ? (int)masks->dims[1]
                                                                  : USUAL_MASKS;
    return masks->dims[1] == USUAL_MASKS ? USUAL_MASKS : 0;
}

/* Older exports do not name their head. Their description is "Ultralytics NAME model trained on
 * PATH", in which the user may have chosen both words, so the output's shape goes first. */
static SgPresetId tell_detector(const SgModel *model, const SgTensorType *output,
                                char *const values[KEYS], int classes)
{
    const int64_t numbers = 4 + classes + model->extras, columns = output->dims[2];
    char *path = values[DESCRIPTION] ? strstr(values[DESCRIPTION], " trained on ") : NULL;
    if (path)
        *path = '\0';
    if (sg_model_output_for(model, "scores"))
        return SG_PRESET_YOLO_NAS;
    if (mentions(values[HEAD], "detr"))
        return SG_PRESET_RT_DETR;
    if (!values[HEAD] && output->dims[1] != numbers) {
        if (columns == numbers && columns != 6)
            return SG_PRESET_RT_DETR;
        if (mentions(values[DESCRIPTION], "detr") && !mentions(values[DESCRIPTION], "YOLO"))
            return SG_PRESET_RT_DETR;
    }
    return columns == 6 + model->extras ? SG_PRESET_YOLOV10 : SG_PRESET_YOLOV8;
}

static void read_ultralytics(SgModel *model, const SgTensorType *output, char *const values[KEYS],
                             int classes)
{
    static const char *const without_boxes[] = { "obb", "classify", "semantic", "depth" };
    const char *task = values[TASK] ? values[TASK] : "detect";
    for (int i = 0; i < SG_COUNT(without_boxes); i++)
        if (!strcmp(task, without_boxes[i]))
            model->layout = without_boxes[i];
    if (model->layout)
        model->preset = strcmp(task, "classify") ? SG_PRESET_YOLOV8 : SG_PRESET_YOLO_CLS;
    else if (!strcmp(task, "detect") || !strcmp(task, "segment") || !strcmp(task, "pose"))
        model->preset = tell_detector(model, output, values, classes);
}

/* YOLOv5's exporter, and those that grew from it, write only a stride and the names. */
static SgPresetId tell_by_shape(const SgModel *model, const SgTensorType *output, int classes)
{
    const int64_t numbers = 4 + classes + model->extras;
    if (output->rank == 2)
        return output->dims[1] == classes ? SG_PRESET_IMAGENET : SG_PRESET_AUTO;
    return output->rank != 3                ? SG_PRESET_AUTO
           : output->dims[1] == numbers     ? SG_PRESET_YOLOV8
           : output->dims[2] == numbers + 1 ? SG_PRESET_YOLOV5
                                            : SG_PRESET_AUTO;
}

static bool has_numbers(json_object *facts, const char *key, SgNumbers expected)
{
    json_object *list = json_object_object_get(facts, key);
    bool same = json_object_is_type(list, json_type_array) &&
                json_object_array_length(list) == (size_t)expected.count;
    for (int i = 0; same && i < expected.count; i++)
        same = fabs(255 * json_object_get_double(json_object_array_get_idx(list, (size_t)i)) -
                    expected.items[i]) < 0.5;
    return same;
}

/* Its names go by number, with gaps, and it has one more logit than classes. */
static void read_rf_detr(SgModel *model, json_object *facts)
{
    const SgRecipe *recipe = sg_presets[SG_PRESET_RF_DETR].recipe;
    json_object *names = json_object_object_get(facts, "class_id_to_name");
    const int last = json_object_get_int(json_object_object_get(facts, "num_classes"));
    if (has_numbers(facts, "means", recipe->mean) && has_numbers(facts, "stds", recipe->std))
        model->preset = SG_PRESET_RF_DETR;
    char *end = model->labels;
    for (int number = 0;
         json_object_is_type(names, json_type_object) && number <= last && last < MOST_NUMBER;
         number++) {
        char key[16];
        snprintf(key, sizeof(key), "%d", number);
        json_object *name = json_object_object_get(names, key);
        end = stpcpy(end, json_object_is_type(name, json_type_string) ? json_object_get_string(name)
                          : number == last                            ? "background"
                                                                      : "");
        end = stpcpy(end, "\n");
    }
}

/* An export for any size may leave even the number of its columns open. */
static SgTensorType first_output(SgModel *model)
{
    SgProbe probe;
    const SgTensorType *declared = &model->out.types[0];
    return sg_type_is_fixed(declared) || sg_model_try(model, &model->wishes[0], &probe, NULL)
               ? *declared
               : probe.out[0];
}

static SgStatus interpret(SgModel *model, char *const values[KEYS], SgError *error)
{
    const char *names = values[NAMES] ? values[NAMES] : "";
    model->labels = malloc(
        strlen(names) + 1 +
        (values[RF_DETR] ? strlen(values[RF_DETR]) + MOST_NUMBER + sizeof("background") : 0));
    if (!model->labels)
        return sg_infer_no_memory(error);
    const int classes = list_names(model->labels, names);
    const SgDetectLayout layout = sg_layout_named(values[LAYOUT]);
    long size[2];
    read_pair(size, values[SIZE] ? values[SIZE] : "");
    sg_wish_for_size(&model->wishes[0], size[1], size[0]);
    model->extras = count_extras(model, values);
    model->preset = sg_preset_named(values[PRESET]);
    model->layout = layout ? sg_detect_layout_names[layout] : NULL;
    if (values[CHARACTER] && !classes) {
        free(model->labels);
        model->preset = model->preset ? model->preset : SG_PRESET_PADDLE_REC;
        return (model->labels = strdup(values[CHARACTER])) ? SG_OK : sg_infer_no_memory(error);
    }
    if (model->preset || layout)
        return SG_OK;
    const SgTensorType output = classes ? first_output(model) : model->out.types[0];
    if (values[RF_DETR]) {
        json_object *facts = json_tokener_parse(values[RF_DETR]);
        read_rf_detr(model, facts);
        json_object_put(facts);
    } else if (mentions(values[DESCRIPTION], "Ultralytics") ||
               (values[TASK] && values[SIZE] && classes)) {
        read_ultralytics(model, &output, values, classes);
    } else if (values[STRIDE] && classes) {
        model->preset = tell_by_shape(model, &output, classes);
    }
    return SG_OK;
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
