/* The inside of the video reader. */
#ifndef SG_VIDEO_READER_H
#define SG_VIDEO_READER_H

#include "nodes/video/cuda_memory.h"
#include "nodes/video/nvmm.h"
#include "nodes/video/video.h"

/* The names of elements in the reader's pipeline. */
#define SG_DECODEBIN "sg-decoder"
#define SG_CONVERTER "sg-converter"
#define SG_SINK "sg-sink"

/* As SG_GST_FORMATS, less those with a padding byte, which we would take for alpha. */
#define SG_READER_FORMATS \
    "{ RGB, BGR, RGBA, BGRA, ARGB, ABGR, NV12, I420, YV12, YUY2, GRAY8, GRAY16_LE }"

/* news.c. What a pipeline's bus has told so far. */
typedef struct SgNews {
    SgError failure;    /* the first error; SG_ERROR_NODE if another try would not help */
    char *missing;      /* the name of a decoder that is not installed; free it */
    const char *broken; /* why a connection is gone */
    bool damaged;
    GstClockTime damage_time;
} SgNews;

/* `flowing` says that frames have come. Before that, trouble with a connection may yet pass. */
void sg_news_read(SgNews *news, GstElement *pipeline, bool flowing);

/* stamps.c. The times of the last frame that was taken, and of the first. */
typedef struct SgStamps {
    bool started;
    GstClockTime stated; /* by the stream, which may be nothing */
    GstClockTime time, duration;
    GstClockTime arrival; /* at the sink, by the monotonic clock */
    GstClockTime first_time, first_arrival;
} SgStamps;

/* Marks a writable buffer as it reaches the sink, for live streams that have no other time. */
void sg_stamps_note_arrival(GstBuffer *buffer);
void sg_stamps_advance(SgStamps *stamps, GstSample *sample, const GstVideoInfo *info, bool is_file,
                       bool live);
/* Since the last frame that was taken reached the sink. */
int64_t sg_stamps_waited_ns(const SgStamps *stamps);
/* `running_time` is the pipeline's now, or none if the stream is not stamped by its clock. */
double sg_stamps_utc(const SgStamps *stamps, GstClockTime running_time);

/* The ways from NVMM to the run, best first. Only a frame shows whether one works. */
typedef enum SgNvmmRoute {
    SG_NVMM_DIRECT,
    SG_NVMM_REPITCHED, /* nvvidconv turns block-linear surfaces into pitched ones */
    SG_NVMM_THROUGH_HOST,
} SgNvmmRoute;

/* How a stream is to be decoded. It has to last as long as the pipeline. */
typedef struct SgDecoding {
    SgDecoder choice;
    bool takes_cuda, takes_jpeg; /* such frames may reach the sink as they are */
    SgNvmmRoute nvmm_route;
    bool turns_upright; /* the elements after SG_CONVERTER do that */

    GstElement *pipeline;
    gint is_turned; /* the stream's tags have said so */
    bool linked;
} SgDecoding;

/* choice.c */
void sg_choice_connect(GstElement *decoder, SgDecoding *decoding);
bool sg_factory_is_nvdec(GstElementFactory *factory);

/* nvdec.c, which is built only with libgstcuda. */
void sg_nvdec_set_up(GstElement *decoder);

/* decoding.c. Makes SG_DECODEBIN, a decodebin or uridecodebin, give its first video stream straight
 * to SG_SINK if that takes it, and otherwise to SG_CONVERTER in system memory. If it cannot, it
 * posts an error. */
void sg_decoding_connect(SgDecoding *decoding, GstElement *pipeline);
/* Replaces the caps event that a probe holds, whose caps are `caps`. */
void sg_probe_set_colorimetry(GstPadProbeInfo *info, const GstCaps *caps, const char *colorimetry);

/* lending.c. Sets the arrival's loan and cookie. SG_ERROR_DEVICE says that the frame is in NVMM,
 * and that the GPU cannot read it there. */
SgStatus sg_lend_sample(const SgNode *node, GstSample *sample, GstVideoInfo *info,
                        SgArrival *arrival, SgError *error);

/* quirks.c. Adjusts one of GStreamer's elements, if it is known to need that. */
void sg_quirks_apply(GstElement *element, GstElement *pipeline);

/* damage.c. Decoders hide damage in a stream, so they are watched for its signs. At each one, a
 * message of this name is posted, with the stream's `time`. */
#define SG_DAMAGE_MESSAGE "streamgraph-damage"
void sg_damage_watch(GstElement *element);

/* container.c. Demuxers take a file that was cut short for a short one, and step over zeroed bytes
 * without a word, so this checks the file's structure. `frames` is how many it gave. Returns the
 * flaw in words, which the caller frees, or NULL. */
char *sg_container_find_flaw(const char *path, gsize frames);
/* Whether a seek in the file is sure to land on a keyframe, at a known time. */
bool sg_container_seeks_well(const char *path);

static inline bool sg_element_is(GstElement *element, const char *name_prefix)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return factory && g_str_has_prefix(GST_OBJECT_NAME(factory), name_prefix);
}

static inline bool sg_factory_decodes_video(GstElementFactory *factory)
{
    return factory &&
           gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO |
                                                         GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE);
}

#endif
