/* A runner is the part that the two elements have in common. It holds the graph, the properties
 * and the run, and binds some of the graph's sources and sinks to the element's pads.
 *
 * A submission is one buffer from each sink pad, from when they are handed to the run until the
 * result has been collected. */
#ifndef SG_GST_RUNNER_H
#define SG_GST_RUNNER_H

#include "nodes/video/cuda_memory.h"
#include "nodes/video/nvmm.h"

/* GStreamer's CUDA allocator aborts on any other format. */
#define SG_CUDA_FORMATS "{ NV12, I420, RGBA, BGRA, RGBx, BGRx, ARGB, ABGR, RGB, BGR }"
#define SG_SYSTEM_CAPS GST_VIDEO_CAPS_MAKE(SG_GST_FORMATS)
#define SG_CUDA_CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES(SG_CUDA_FEATURE, SG_CUDA_FORMATS)

#define SG_META_NAME "GstStreamgraphMeta"

enum {
    SG_MAX_INPUTS = 16
};

/* A counted handle on the run, for buffer pools, which may outlive it. `run` is NULL from then on.
 */
typedef struct SgRunHandle {
    GMutex lock;
    SgRun *run;
    GstObject *cuda; /* the context of the run's memory, or NULL */
} SgRunHandle;

/* Turns running times into times that start at 0 and never go back. */
typedef struct SgTimekeeper {
    bool started;
    gboolean live;
    GstClockTimeDiff shift, last, next; /* `next` is where the last frame ends */
} SgTimekeeper;

typedef struct SgRunner {
    GstElement *element;

    GRecMutex lock; /* for the properties, the graph, and starting and stopping the run */
    char *path, *device, *input, *output;
    int in_flight;
    gboolean post_messages;
    SgGraph *graph;
    SgError problem; /* a bad graph file or setting, which is reported at the start */
    GPtrArray *children;
    SgStats stats; /* of the last run */
    guint64 input_host_copies;
    GstObject *cuda; /* a GstCudaContext, or NULL */
    int cuda_index;

    /* These are valid from the start to the stop. */
    SgExecutor *executor;
    SgRun *run;
    SgRunHandle *handle;
    GstBus *bus;          /* the pipeline's, if its errors are watched */
    guint earlier_errors; /* posted on it before the start */
    SgTimekeeper timekeeper;
    gboolean is_stopping;
    gint writes_files;     /* the graph has sinks of its own */
    bool stream_has_ended; /* since its last frame; the streaming thread sets it */
    bool takes_cuda;
    void *cuda_context;                /* the run's, if it takes CUDAMemory */
    GPtrArray *sources, *record_sinks; /* the names of the bound nodes */
    char *image_sink;                  /* NULL if video passes through */

    /* Negotiation sets these, and only while no submission is in flight. */
    GstVideoInfo in[SG_MAX_INPUTS], out;
    bool in_nvmm[SG_MAX_INPUTS];
    SgShape out_shape;
    bool out_on_cuda;
    GstBufferPool *pool;
} SgRunner;

/* properties.c. An element's own properties are numbered from SG_PROPERTY_OWN. */
enum {
    SG_PROPERTY_OWN = 100
};
void sg_runner_init(SgRunner *runner, GstElement *element);
void sg_runner_clear(SgRunner *runner);
SgRunner *sg_runner_of(gpointer element);
void sg_runner_class_init(GObjectClass *klass, bool one_input);
GstStructure *sg_runner_stats(SgRunner *runner); /* needs the lock */
void sg_runner_set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec);
void sg_runner_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec);

/* runner.c. If `sources` is NULL, it binds the source that the input property names, or the only
 * source. */
bool sg_runner_start(SgRunner *runner, const GPtrArray *sources);
void sg_runner_stop(SgRunner *runner);
/* Needs the lock. Switches on an included graph's sink, if the output property names one. */
void sg_runner_wake_output(SgRunner *runner);
/* Posts the error on the bus, and returns GST_FLOW_ERROR. */
GstFlowReturn sg_runner_report(SgRunner *runner, const SgError *error);

/* errors.c. Counting cannot be stopped, and slows each push in the process a little. */
void sg_errors_start_counting(void);
guint sg_errors_on(GstBus *bus);

/* children.c */
void sg_children_rebuild(SgRunner *runner);
void sg_children_release(SgRunner *runner);

/* proxy.c. The first is for an element, and the second for an included graph. */
void sg_child_proxy_init(gpointer interface, gpointer data);
void sg_inner_proxy_init(gpointer interface, gpointer data);

/* caps.c. `follow_output` also narrows an input's caps to what `src` can pass on. */
GstCaps *sg_runner_input_caps(SgRunner *runner, guint input, GstPad *src, bool follow_output,
                              GstCaps *filter);
GstCaps *sg_runner_output_caps(SgRunner *runner, GstPad *sink, GstCaps *filter);
/* Returns the caps for `src`, or NULL after posting an error. */
GstCaps *sg_runner_negotiate(SgRunner *runner, GstCaps *const *inputs, GstPad *src);
bool sg_caps_are_cuda(const GstCaps *caps);
void sg_add_pad_template(GstElementClass *klass, const char *name, GstPadDirection direction,
                         GstPadPresence presence, GType pad_type);

/* pool.c */
GstBufferPool *sg_runner_make_pool(SgRunner *runner, GstCaps *caps);
void sg_runner_propose_allocation(SgRunner *runner, GstQuery *query);
bool sg_memory_is_pinned(GstMemory *memory);
void sg_run_handle_release(SgRunHandle *handle);

/* submission.c. Collect submissions in the order in which they were made. That frees them. */
typedef struct SgSubmission SgSubmission;
GstFlowReturn sg_runner_submit(SgRunner *runner, GstBuffer *const *inputs,
                               const GstSegment *segment, SgSubmission **submission);
GstFlowReturn sg_runner_collect(SgRunner *runner, SgSubmission *submission, GstBuffer **result);

/* gap.c. Collecting gives a gap for a frame that is held back, and a prepared pad sends it on as an
 * event. */
GstBuffer *sg_gap_new(GstBuffer *frame);
bool sg_is_gap(GstBuffer *buffer);
void sg_gap_prepare_pad(GstPad *src);

/* timing.c. Call it for each frame in turn. Returns false while the stream has had no timestamp. */
bool sg_runner_time_frame(SgRunner *runner, GstClockTime running_time, GstClockTime duration,
                          SgTiming *timing);
void sg_record_set_timing(GstStructure *record, const SgTiming *timing);

/* records.c */
GstStructure *sg_record_structure(const char *sink, const SgView *value);

/* regions.c. It does nothing unless the record is a table of boxes. */
void sg_regions_attach(GstBuffer *buffer, const GstVideoInfo *video, SgTransform to_video,
                       const GstStructure *record);

/* cuda.c. Without libgstcuda or a driver there is no context, and so no CUDAMemory. */
void *sg_cuda_acquire_context(SgRunner *runner); /* returns a CUcontext, or NULL */
void sg_cuda_set_context(GstElement *element, GstContext *context);
bool sg_cuda_answer_query(SgRunner *runner, GstQuery *query);
GstBufferPool *sg_cuda_make_pool(SgRunner *runner);
/* Makes an NV12 frame's chroma gray. Gives the stream that does it. */
bool sg_cuda_clear_chroma(SgRunner *runner, const GstVideoFrame *frame, void **stream);

GST_DEBUG_CATEGORY_EXTERN(sg_debug);
#define GST_CAT_DEFAULT sg_debug

GType sg_filter_get_type(void);
GType sg_mux_get_type(void);

#endif
