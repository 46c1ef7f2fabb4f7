/* The inside of the video reader. */
#ifndef SG_VIDEO_READER_H
#define SG_VIDEO_READER_H

#include <stdatomic.h>

#include "nodes/video/bytes.h"
#include "nodes/video/cuda_memory.h"
#include "nodes/video/damage.h"
#include "nodes/video/lag.h"
#include "nodes/video/nvmm.h"
#include "nodes/video/stream.h"
#include "nodes/video/turnstile.h"
#include "nodes/video/video.h"

/* The names of elements in the reader's pipeline. */
#define SG_DECODEBIN "sg-decoder"
#define SG_CONVERTER "sg-converter"
#define SG_SINK "sg-sink"

/* As SG_GST_FORMATS, less those with a padding byte, which we would take for alpha. */
#define SG_READER_FORMATS \
    "{ RGB, BGR, RGBA, BGRA, ARGB, ABGR, NV12, I420, YV12, YUY2, GRAY8, GRAY16_LE }"

#define SG_UNWRAP_ADVICE "try ffmpeg -i FILE -c copy unwrapped.mkv, and read that"

#define SG_ANY_BUFFER (GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST)

/* The longest wait between two looks at whether to stop. */
#define SG_PATIENCE (40 * GST_MSECOND)

/* news.c. What a pipeline's bus has told so far. */
typedef struct SgNews {
    SgError failure;    /* the first error; SG_ERROR_NODE if another try would not help */
    char *missing;      /* the name of a decoder that is not installed; free it */
    const char *broken; /* why a connection is gone */
    bool is_unknown;    /* the failure is that nothing takes the stream apart */
    bool ended, damaged;
    GstClockTime damage_time;
} SgNews;

/* `flowing` says that frames have come. Before that, trouble with a connection may yet pass. */
void sg_news_read(SgNews *news, const SgPipeline *pipeline, SgNode *node, bool flowing);

/* stamps.c. The times of the last frame that was taken, and of the first. */
typedef struct SgStamps {
    bool started, has_sought;
    GstClockTime stated;   /* by the stream, which may be nothing */
    GstClockTime greatest; /* that it has stated */
    GstClockTime time, duration;
    GstClockTime arrival; /* at the sink, by the monotonic clock */
    GstClockTime first_time, first_arrival;
} SgStamps;

/* On the stream's own clock, or none. */
GstClockTime sg_stamp_of(GstSample *sample, bool is_file);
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

/* The frames that gates have kept out. */
typedef struct SgWithheld {
    atomic_uint spoilt, late;
    atomic_bool has_fallen_behind; /* other than by starting late */
} SgWithheld;

/* How a stream is to be decoded. It has to last as long as the pipeline. */
typedef struct SgDecoding {
    SgDecoder choice;
    bool takes_cuda, takes_jpeg; /* such frames may reach the sink as they are */
    SgNvmmRoute nvmm_route;
    bool turns_upright; /* the elements after SG_CONVERTER do that */
    SgWithheld *withheld;
    SgTap *tap;       /* or NULL */
    bool only_stream; /* as in the reader's params */
    gint is_tapped;   /* a track has been chosen for the tap */

    GstElement *pipeline;
    gint gives_packets; /* so the sink gets what the tap has had, and no frames */
    gint is_turned;     /* the stream's tags have said so */
    bool linked;
} SgDecoding;

/* The values of decodebin's GstAutoplugSelectResult, which no header declares. */
enum {
    SG_AUTOPLUG_TRY,
    SG_AUTOPLUG_EXPOSE,
    SG_AUTOPLUG_SKIP,
};

/* choice.c */
void sg_choice_connect(GstElement *decoder, SgDecoding *decoding);
/* Whether such a stream would go to a hardware decoder. */
bool sg_choice_is_hardware(const GstCaps *caps, const SgDecoding *decoding);
bool sg_factory_is_nvdec(GstElementFactory *factory);

/* nvdec.c, which is built only with libgstcuda. */
void sg_nvdec_set_up(GstElement *decoder);

/* decoding.c. Makes SG_DECODEBIN, a decodebin or uridecodebin, give its first video stream straight
 * to SG_SINK if that takes it, and otherwise to SG_CONVERTER in system memory. If it cannot, it
 * posts an error. */
void sg_decoding_connect(SgDecoding *decoding, GstElement *pipeline);
/* The caps of the event that a probe holds, or NULL for another event. */
const GstCaps *sg_probe_caps(const GstPadProbeInfo *info);
/* Replaces the caps event that a probe holds, whose caps are `caps`. */
void sg_probe_set_colorimetry(GstPadProbeInfo *info, const GstCaps *caps, const char *colorimetry);

/* lending.c. Sets the arrival's loan and cookie. SG_ERROR_DEVICE says that the frame is in NVMM,
 * and that the GPU cannot read it there. */
SgStatus sg_lend_sample(const SgNode *node, GstSample *sample, GstVideoInfo *info,
                        SgArrival *arrival, SgError *error);
/* For a picture that is only recorded. */
void sg_lend_nothing(SgArrival *arrival);

/* quirks.c. Adjusts one of GStreamer's elements, if it is known to need that. */
void sg_quirks_apply(GstElement *element, GstElement *pipeline);

/* trust.c. A GTlsDatabase, for g_object_unref(), also after a failure. `certificate` may be "". */
typedef struct SgTrust SgTrust;
SgStatus sg_trust_create(SgTrust **trust, const char *certificate, SgError *error);
/* Why it refused the server that it was last asked about, or NULL. */
const char *sg_trust_find_refusal(const SgTrust *trust);

/* connection.c. How to reach a server. */
typedef struct SgConnection {
    const char *description; /* whose settings win over ours */
    SgTrust *trust;
    bool by_udp;
    gint offers_udp; /* an RTSP server has described its video, and was asked for it over TCP */
} SgConnection;

void sg_connection_set_up(GstElement *element, SgConnection *connection);

/* download.c */
typedef struct SgDownload {
    SgBytes bytes;
    guint most_kept; /* bytes from the start; set it while nothing reads */
    /* What the server has said, once there are bytes. */
    char type[64];
    gint64 stated_size; /* or -1 */
    bool takes_ranges;
} SgDownload;

/* Takes the floating `source`, and posts its errors on `listener`. */
SgDownload *sg_download_new(GstElement *source, const SgPipeline *listener);
/* A source that gives the bytes from the start. Only the latest may run. */
GstElement *sg_download_make_feeder(SgDownload *download);

/* enquiry.c */
typedef enum SgUrlKind {
    SG_URL_UNKNOWN,
    SG_URL_LIVE,
    SG_URL_MOTION_JPEG,
    SG_URL_LIVE_PLAYLIST, /* as of HLS */
    SG_URL_FINISHED_PLAYLIST,
    SG_URL_RECORDING,
} SgUrlKind;

typedef struct SgEnquiry SgEnquiry;
/* For a pipeline in which the download's `feeder` leads to SG_DECODEBIN, and which has to stop
 * before the enquiry is freed. */
SgEnquiry *sg_enquiry_start(SgDownload *download, GstElement *feeder, GstElement *pipeline);
/* Unknown until it has heard enough. The name decides only where the stream leaves doubt. */
SgUrlKind sg_enquiry_answer(SgEnquiry *enquiry, const SgNews *news, bool is_named_recording);
void sg_enquiry_free(SgEnquiry *enquiry);

/* camera_mode.c. Sets the caps of the capsfilter behind a camera. Returns the mode in words, which
 * the caller frees, or NULL if the camera does not open. */
char *sg_camera_choose_mode(GstElement *camera, GstElement *filter);

/* losses.c. After a lost packet the next buffer is marked as a break. If a picture may have a hole,
 * an event of this name comes before it, whose `until` is that picture's time or a later one. */
#define SG_LOSS_EVENT "streamgraph-loss"
void sg_losses_watch(GstElement *element);

/* fragments.c. Spares an RTSP source most of its work, if the element is its manager. */
void sg_fragments_join(GstElement *element);

/* gate.c. What a gate needs to keep its decoder from falling behind, or zeros if it should not. */
typedef struct SgFreshness {
    const _Atomic gint64 *first_packet_us;
    SgTurnstile *turnstile; /* or NULL */
} SgFreshness;

/* For the pads of a decoder, of which `output` may be NULL. */
void sg_gate_add(GstPad *input, GstPad *output, SgWithheld *withheld, SgFreshness freshness);

/* container.c. Demuxers take a file that was cut short for a short one, and step over zeroed bytes
 * without a word, so this checks the structure of the bytes that are at hand. `frames` is how many
 * it gave. Returns the flaw in words, which the caller frees, or NULL. */
char *sg_container_find_flaw(SgBytes *file, gsize frames);
/* Whether a seek in the file is sure to land on a keyframe, at a known time. */
bool sg_container_seeks_well(SgBytes *file);
/* The name of its kind, if GStreamer would take it for another and read it wrongly. Or NULL. */
const char *sg_container_find_foreign(SgBytes *file);

/* assembly.c. A reader's pipeline. If a try gives no frame, the next may go another way. */
typedef struct SgRoute {
    SgNvmmRoute nvmm;
    SgUrlKind kind;
    SgDownload *download; /* goes on from one try to the next */
    bool by_udp, without_libav;
} SgRoute;

typedef struct SgAssembly {
    SgNode *node;
    const SgVideoReaderParams *params;
    SgTrust *trust;
    SgVideoStream *stream; /* or NULL */
    SgRoute route;

    SgPipeline pipeline;
    SgEnquiry *enquiry; /* if there is one, the pipeline only serves that */
    GstElement *sink;   /* an appsink, and otherwise NULL */
    SgBytes *bytes;     /* of a file or the download */
    bool is_recording, uses_libav;
    SgDecoding decoding; /* its tap is the assembly's to free */
    SgConnection connection;
    SgWithheld withheld;
    gint packets; /* of coded video that have come, whether or not they give a frame */
    _Atomic gint64 first_packet_us; /* by the monotonic clock, or 0 */
} SgAssembly;

/* Fill in the first five, and leave the rest as zeros. Clear it after a failure too. */
SgStatus sg_assembly_build(SgAssembly *assembly, SgError *error);
/* Leaves the route's download. */
void sg_assembly_clear(SgAssembly *assembly);

/* `owned` is the callback's data, which is freed with the element. */
static inline void sg_element_probe(GstElement *element, const char *pad_name, GstPadProbeType type,
                                    GstPadProbeCallback callback, gpointer owned)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
    gst_pad_add_probe(pad, type, callback, owned, g_free);
}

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
