/* Writing a node type. */
#ifndef STREAMGRAPH_NODE_H
#define STREAMGRAPH_NODE_H

#include <streamgraph/data.h>
#include <streamgraph/formula.h>
#include <streamgraph/output.h>

#define SG_NODE_ABI 2
#define SG_MAX_PORTS 16
#define SG_MAX_FUSED 4
#define SG_MAX_BATCH 64

#define SG_COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

/* Returns from the calling function unless `call` gives SG_OK. */
#define SG_TRY(call)                      \
    do {                                  \
        const SgStatus sg_tried = (call); \
        if (sg_tried != SG_OK)            \
            return sg_tried;              \
    } while (0)

enum {
    /* An input may be left unwired. An output is made only if something reads it. */
    SG_PORT_OPTIONAL = 1 << 0,
    /* An input that is not an image may arrive in host memory on any device. The node then reads it
     * during the call and passes it as a kernel argument, which saves a transfer. */
    SG_PORT_BY_VALUE = 1 << 1,
    /* The node stores each byte of this small output once, so a kernel may be pointed straight at
     * host memory, which saves a transfer. */
    SG_PORT_STORED_ONCE = 1 << 2,
    /* One of a sink's later inputs is its `when`: a scalar, or a record with a column "value".
     * Where that is 0 or NaN, the sink is still called, and its job has `held_back`. It runs on the
     * host. Any other node has a `when` that it never sees, and is not called for such a frame. */
    SG_PORT_CONDITION = 1 << 3,
    /* An output is a table that may lack room for all its rows. The run says when it does. */
    SG_PORT_MAY_OVERFLOW = 1 << 4,
    /* What an input's values mean, for the advice when it is wired to another format: 0 or not, or
     * lengths and directions, which no conversion makes of a picture. */
    SG_PORT_MASK = 1 << 5,
    SG_PORT_GEOMETRY = 1 << 6,
    /* The node runs even if this input is held back, and the view then has a shape but no data. A
     * sink with this on its first input is called for every frame, and gets all its values or none.
     * It has no effect on a view, or on a node with a formula. */
    SG_PORT_MAY_BE_HELD_BACK = 1 << 7,
    /* The node works on each row of this table, which is one of its later inputs. The table is in
     * host memory on any device, and the node is held back where it is empty. */
    SG_PORT_ROWS = 1 << 8,
};

typedef struct SgPort {
    const char *name;
    uint64_t formats; /* SG_FORMAT_BIT of each that it takes or may give */
    uint32_t flags;
    const char *help;
    /* The tensor that an input would like, with -1 for a dimension that may be anything, or NULL.
     * The node that makes its value is told; see SgSetup. */
    const SgTensorType *wish;
    /* Of an output, or NULL: the name of the input that it suits. If a reader's first two inputs
     * are among these, a lone wire that names no output stands for a wire from each. */
    const char *role;
    /* Optional, for an output that is a table. A kernel cannot fail a frame, so it leaves a sign in
     * the table. This gets that in host memory, before any reader there. */
    SgStatus (*check)(const void *params, const SgView *table, SgError *error);
} SgPort;

typedef enum SgParamType {
    SG_PARAM_INT,     /* int */
    SG_PARAM_FLOAT,   /* double */
    SG_PARAM_BOOL,    /* bool */
    SG_PARAM_CHOICE,  /* int or an enum: an index into `choices` */
    SG_PARAM_STRING,  /* const char *, never NULL; always fixed */
    SG_PARAM_VECTOR3, /* double[3] */
    SG_PARAM_NUMBERS, /* SgNumbers */
    SG_PARAM_STRINGS, /* SgStrings */
} SgParamType;

/* A list such as [1, 2, 3], or a list of equally long rows such as [[400, 0], [400, 576]]. A single
 * number is a list of one. The items last as long as the params that hold them. */
typedef struct SgNumbers {
    const double *items; /* row after row */
    int count;           /* of numbers in all */
    int row_length;      /* 0 unless it was written as rows */
} SgNumbers;

enum {
    SG_PARAM_ODD = 1 << 0,
    SG_PARAM_FIXED = 1 << 1, /* cannot change while a run goes on */
    /* A sink's string that says where it writes, with "-" for stdout. */
    SG_PARAM_OUTPUT = 1 << 2,
    /* A string that says what a source or another node reads, and its param that says what it draws
     * instead. */
    SG_PARAM_INPUT = 1 << 3,
    SG_PARAM_DRAWING = 1 << 4,
    /* A sink's number that only the sink itself can honour. Unless it is 0, the sink cannot be
     * bound. */
    SG_PARAM_UNBOUND = 1 << 5,
};

typedef struct SgParam {
    const char *name;
    SgParamType type;
    uint32_t flags;
    size_t offset;              /* within the node's params struct */
    const char *initial;        /* as a graph file would have it; NULL makes the param required */
    double min, max;            /* of numbers; no limit if both are 0 */
    const char *const *choices; /* ends with NULL */
    const char *help;
} SgParam;

/* A param's value in a params struct, as text that a graph would take. The caller frees it.
 * Returns NULL if there is no memory. */
SG_API char *sg_param_format(const SgParam *param, const void *params);

/* A source may have a second output, of SG_FORMAT_STREAM, for its coded video. Frames may be
 * dropped, so they bring a sink only their places. The video itself goes through `shared`, which
 * the source makes at its first open(), and which lasts as long as the run.
 *
 * A sink may also have a later, optional input for a stream. That then takes the place of its first
 * input, wherever this is the same source's image, unchanged. */
typedef struct SgStream {
    void *shared;
    void (*release)(void *shared);
} SgStream;

/* One node of one run, from its open() to its close(). */
typedef struct SgNode {
    const char *name;
    const void *params; /* as they were at the start */
    void *state;        /* state_size bytes, zeros at first */
    /* Frames reach the node one at a time and in order, on a GPU too. It starts as
     * SG_NODE_ORDERED says, and open() may change it. */
    bool ordered;
    bool run_failed; /* for close(); also set in a batch that was cut short */
    /* A source's open() sets this if frames come at their own pace, as a camera's do. The part of
     * the graph that is wired to it then runs on its own. */
    bool live;
    /* Or it sets this if they are stored, as files are. When one such source drops frames, the run
     * passes over as many of the others', so that their numbers stay the same. */
    bool stored;
    /* And this if it starts again at its end, as a reference picture does. A node that also reads
     * another source then takes its frames' names and times from that one. */
    bool loops;
    /* For a source's close(): whether it was stopped because another source had ended, and whether
     * the frame that it gave last was then left without a partner. */
    bool cut_off, last_unused;
    /* These start as the type's. With SG_NODE_OWN_PORTS, open() may point them at others, which
     * must last until the run is destroyed or close() is called. */
    const SgPort *inputs, *outputs;
    int n_inputs, n_outputs;
    /* The inputs that the graph wires, by name and as written, ending with NULL. A bare `in` has
     * the name of the type's first input. `when` is here only if the type has such a port, or
     * reads_when() says so. */
    const char *const *wired;
    /* Where the graph asks the node to run, and how many threads the run has. If the node cannot
     * run there, open() sets `device` to zeros, which is the host. */
    SgDevice device;
    int threads;
    /* open() may set this for the plan's "why" column. It has to last as the ports do. */
    const char *why;
    /* Of a source: the formats that all its readers take, going by the ports of their types. */
    uint64_t read_formats;
    /* For a source's open(): the device that reads its frames next, or the CPU if only that does.
     * It may lend memory there, which on CUDA has to belong to this CUcontext. */
    SgDevice read_on;
    void *cuda_context;
    /* For a source's open(): a node would ignore the alpha of its frames, and none reads it. */
    bool alpha_is_ignored;
    bool alone_on_gpu; /* see SgRunParams */
    bool hears_lulls;  /* a sink's open() sets this to have its lull() called */
    /* A live part that fails is closed and opened again, unless a node's open() sets this. */
    bool opens_once;
    /* In a live part, a sink on the host with no prepare() runs on a thread of its own, on copies
     * of its inputs. Its open() spares it that with the first of these. With the second, the images
     * of a frame that is held back may have no data. */
    bool never_blocks, ignores_held_back;
    /* Of a source whose stream is read, and of a sink that reads one and has no `every`. Or NULL.
     */
    SgStream *stream;
    bool image_is_unread; /* for such a source's open(): it need not decode */
    bool takes_stream;    /* such a sink's open() sets this, to get the stream at a later input */
} SgNode;

/* Takes the point (u, v) to (x + u * scale_x, y + v * scale_y). Points count from an image's top
 * left corner, so the centre of its first pixel is (0.5, 0.5). */
typedef struct SgTransform {
    double x, y, scale_x, scale_y;
} SgTransform;

/* Where an image lies in its source's frame. Any other value, such as a table or a tensor, has the
 * place of the image that it came from, or zeros if there is none. */
typedef struct SgPlace {
    /* Places can be compared only if this is the same, and not 0. It is negative after a node, such
     * as a warp, whose image counts as a source of its own. */
    int source;
    int width, height; /* of the image */
    SgTransform to_source;
    /* A node that fits the image into a value of another size, as for a neural network, gives that
     * size and the way from there to the image's pixels. Otherwise they are the image's own. */
    int fitted_width, fitted_height;
    SgTransform from_fitted;
} SgPlace;

/* Turns the place of an image into that of a new one, whose points `to_old` takes to the old. */
SG_API void sg_place_derive(SgPlace *place, int width, int height, SgTransform to_old);

/* From the points of one image to those of another. It changes nothing if they have different
 * sources. */
SG_API SgTransform sg_place_transform(const SgPlace *from, const SgPlace *to);

/* What configure() works on, to say what the node gives and needs. It has to be quick. It runs for
 * each plan: at the start, and when an input's shape or a param changes. Frames of an earlier plan
 * may be running meanwhile. */
typedef struct SgSetup {
    void *params; /* this plan's copy, where configure() may store what it derives */
    const void *state;
    SgDevice device;
    int threads;                     /* the most ranges that sg_job_split() makes */
    const SgShape *in[SG_MAX_PORTS]; /* NULL if unwired */
    bool wanted[SG_MAX_PORTS];       /* which outputs will be made */
    SgError *error;

    /* For configure() to set. An output that has only one format starts with it, and with the size
     * of the first input. */
    SgShape out[SG_MAX_PORTS];
    /* Memory on the node's device, for one frame at a time. It starts as zeros, and later holds
     * whatever an earlier frame left there. */
    size_t scratch_bytes;
    /* Memory on the node's device that all frames share: an ordered node's history, or constants.
     * It starts as `kept_data`, or zeros, and starts over when its size or an input's shape
     * changes. */
    size_t kept_bytes;
    const void *kept_data;
    /* A node with one output and only its first input wired may make that a view: the rectangle of
     * the input that starts at (view_x, view_y). No pixels move, and the node is not run. */
    bool is_view;
    int view_x, view_y;

    const SgPlace *in_place[SG_MAX_PORTS]; /* NULL if unwired */
    /* Each starts as the first input's, and a view's is worked out for it. An image that has
     * another size than its place takes the place of an input of its size. If there is none, or if
     * the node sets `source` to 0 as a warp does, the image counts as a source of its own. */
    SgPlace *out_place[SG_MAX_PORTS];

    /* When configure() fails, it may point this at the mistake within one of its SgStrings. The
     * message then starts with that character's line and column. */
    const char *error_at;
    /* For each output, the `wish` of the first input that reads it and has one, or NULL. One with a
     * preset goes first. */
    const SgTensorType *wish[SG_MAX_PORTS];
    uint64_t given; /* a bit for each param that was set, if only to its default */

    int parts; /* of the run, such as its cameras */
    /* For configure() to set, up to SG_MAX_BATCH. Above 1, the nodes whose prepare() has given the
     * same result take one call at a time, and the frames that come meanwhile share the next; see
     * SgJob.next_in_batch. It has no effect on a source, a sink or an ordered node. */
    int max_batch;
} SgSetup;

/* What prepare() works on. It does the slow things that depend on the plan, such as compiling a
 * kernel. It runs on a worker with the device's context current, after configure() and before the
 * plan's first frame. Frames of an earlier plan may be running meanwhile.
 *
 * While the node's params, device and shapes stay the same, later plans get the same result and
 * prepare() is not called again. */
typedef struct SgPreparation {
    const void *params; /* as configure() left them */
    void *state;
    SgDevice device;
    void *stream; /* on CUDA; the run waits for what is queued here */
    const SgShape *in[SG_MAX_PORTS], *out[SG_MAX_PORTS]; /* NULL if unwired or not made */
    /* The last plan's result on this device, or NULL. If it still fits, give it as `prepared`. */
    void *earlier;
    SgError *error;

    void *prepared; /* for prepare() to set; jobs get it, and at last release() does */
} SgPreparation;

/* A CUDA graph that is being built; see SG_NODE_BUILDS_REPLAY. */
typedef struct SgReplayBuilder {
    void *graph; /* the cudaGraph_t */
    void *last;  /* its latest cudaGraphNode_t, or NULL; add after it, and update it */
    /* Does that for a kernel, as cuLaunchKernel() would launch the CUfunction. It returns a CUDA
     * error, for sg_job_check_cuda(). */
    int (*add_kernel)(struct SgReplayBuilder *builder, void *function, const unsigned grid[3],
                      const unsigned block[3], unsigned shared_bytes, void **args);
} SgReplayBuilder;

/* One frame's work for one node. All memory in it is within reach of `device`. */
typedef struct SgJob {
    const void *params;
    void *state;
    const SgView *in[SG_MAX_PORTS];  /* NULL if unwired; read only */
    const SgView *out[SG_MAX_PORTS]; /* NULL if not wanted */
    void *scratch, *kept;
    bool kept_is_new; /* for an ordered node: no earlier frame has seen `kept` */
    SgDevice device;
    void *stream;             /* on CUDA, the cudaStream_t to launch on */
    int64_t frame;            /* counts from 0 */
    const char *input_name;   /* of the source that the first inputs lead back to, or "" */
    double frame_rate;        /* of that source, or 0 if it has none */
    uint64_t cookie[2];       /* for a source, what next() left in the arrival */
    const struct SgJob *next; /* in a fusion, the job of the following node */
    SgError *error;
    void *prepared; /* what prepare() gave */
    /* The frame's time at the same source as `input_name`. See SgTiming. */
    bool has_time;
    double time, utc;
    SgReplayBuilder *builder; /* NULL unless the type has SG_NODE_BUILDS_REPLAY */
    bool held_back;           /* see SG_PORT_CONDITION */
    /* How often that source has been lost, or its stored frames' clock has started over. `time`
     * goes on rising, so only this shows that a frame does not follow from the one before. */
    int64_t breaks;
    /* The job of another frame that this call has to do as well, or NULL. Its inputs are complete,
     * and all work goes on the first job's stream. If the call fails, each job is tried alone. */
    const struct SgJob *next_in_batch;
    /* If the first input is a tensor that is `per_row`: the rows of its table, or 0 if that is not
     * known. */
    uint32_t rows;
} SgJob;

/* What a source's next() says about the coming frame. */
typedef struct SgArrival {
    /* Set the view's shape and the name. With view.data as well, the frame is lent. Without, the
     * source's run function gets a buffer to fill, in parallel with other frames. */
    SgLoan loan;
    uint64_t cookie[2];
    double frame_rate;
    int64_t dropped; /* frames that a live source gave up since the last one */
    /* Seconds on the stream's own clock. The run shifts them so that they start at 0, and so that
     * they go on rising when the clock starts over or a lost source is back. */
    bool has_time;
    double time;
    double utc; /* of a live source: when the frame was taken; 0 means now. See SgTiming. */
    /* How long a live source has kept the finished frame in a queue. It counts as latency. */
    int64_t waited_ns;
    /* For stored frames that have numbers and times already: how many numbers before this frame
     * have none, and whether `time` is to stay as it is. */
    int64_t unused_numbers;
    bool keeps_time;
    /* See SgStream. If `image_is_unread`, the loan may be any value of SG_FORMAT_STREAM. */
    bool has_stream;
    int64_t place_in_stream;
} SgArrival;

/* Unless the node is ordered, several frames may be in here at once. On CUDA it queues work on
 * job->stream and does not wait. */
typedef SgStatus SgRunFunction(const SgJob *job);

/* Runs a chain of nodes as one step. Each node after the first has one input, wired to the first
 * output of the node before. The function gets the first node's job and makes every output. */
typedef struct SgFusion {
    const char *then[SG_MAX_FUSED - 1]; /* the types that follow this one */
    SgRunFunction *run_cpu, *run_cuda, *run_sim;
} SgFusion;

enum {
    SG_NODE_ORDERED = 1 << 0,
    /* run_cpu takes microseconds, so whichever thread is at hand may call it. */
    SG_NODE_QUICK = 1 << 1,
    /* run_cuda queues the same work whenever its memory and params are the same, so with
     * SG_NODE_BUILDS_REPLAY the work may be built into a CUDA graph and replayed. */
    SG_NODE_REPLAYABLE = 1 << 2,
    /* The output is always a view (see SgSetup), so the type has no run functions. */
    SG_NODE_VIEW = 1 << 3,
    /* The ports depend on the params or on the keys of `in`, and open() sets them in the SgNode.
     * The type's own ports describe the usual case, and say whether it is a source or a sink. */
    SG_NODE_OWN_PORTS = 1 << 4,
    /* run_cuda may keep its thread for long or wait for the GPU, so only workers call it. */
    SG_NODE_BLOCKS = 1 << 5,
    /* It has no effect but its outputs, so it need not run when nothing reads them. */
    SG_NODE_PURE = 1 << 6,
    /* When the job has a `builder`, run_cuda adds its work to that and queues nothing. The run
     * never captures a stream, as that would make the program's own cudaDeviceSynchronize() fail.
     */
    SG_NODE_BUILDS_REPLAY = 1 << 7,
    /* The run functions are only for plans in which describe() stores nothing. */
    SG_NODE_NEEDS_FORMULA = 1 << 8,
    /* With SG_NODE_BUILDS_REPLAY: run_cuda uses nothing of the builder but add_kernel(). It is then
     * replayed even where its work differs from frame to frame, as it does in the program's memory.
     * The run calls it again for such a frame, and its kernels replace those that it gave before.
     */
    SG_NODE_UPDATES_REPLAY = 1 << 9,
    /* For descriptions of the type: load() gives it a run_cuda. */
    SG_NODE_LOADS_CUDA = 1 << 10,
};

/* What a node does with the alpha of an image. */
typedef enum SgAlphaUse {
    SG_ALPHA_PASSED_ON,
    SG_ALPHA_IGNORED,
    SG_ALPHA_READ,
} SgAlphaUse;

/* A type with no inputs is a source, and one with no outputs is a sink. */
typedef struct SgNodeType {
    uint32_t abi; /* SG_NODE_ABI */
    uint32_t flags;
    const char *name, *help;
    const SgPort *inputs, *outputs;
    const SgParam *params;
    const SgFusion *fusions; /* the longest that fits wins */
    int n_inputs, n_outputs, n_params, n_fusions;
    size_t params_size;
    /* Optional, for a type whose code is in a library that only its runs should load. It gets a
     * run's copy of the type, and fills in all that follows here. */
    SgStatus (*load)(struct SgNodeType *type, SgError *error);

    size_t state_size;

    /* All optional. close() follows every open(), also one that failed. A source that waits for a
     * server may return SG_AGAIN after a few milliseconds, to be called again after the others. */
    SgStatus (*open)(SgNode *node, SgError *error);
    SgStatus (*close)(SgNode *node, SgError *error);
    SgStatus (*configure)(SgSetup *setup);

    /* Sources only, called in order. Returns SG_END after the last frame. A live source returns
     * SG_AGAIN after waiting a few tens of milliseconds, so that the run can stop. This, and a
     * source's run_cpu or run_cuda, may return SG_SKIP. */
    SgStatus (*next)(SgNode *node, SgArrival *arrival, SgError *error);

    /* run_cpu is required unless there is a describe(), and is the fallback on a device that has no
     * function. The sim device calls run_sim on a thread of its own; it is usually the same as
     * run_cpu. */
    SgRunFunction *run_cpu, *run_cuda, *run_sim;

    /* Optional. release() gets each result but NULL once its last frame has ended, with the same
     * context current. That is on a worker, or just before close(). */
    SgStatus (*prepare)(SgPreparation *preparation);
    void (*release)(void *prepared);
    /* Optional, and called after configure(); see formula.h. It stores every channel of every
     * wanted output, or nothing if this plan's work has no formula. A formula does the work in a
     * group, and on a device that has no run function, so it has to give the same bytes as those.
     */
    SgStatus (*describe)(const SgSetup *setup, SgFormula *formula);
    /* Optional. Gives NULL, or the type of a node to put in front of its first input, with one
     * input, one output and no params. That runs where the image is, so it can shrink what has to
     * travel. It is left out before a bound sink, and where no `adapted` format can arrive. */
    const struct SgNodeType *(*adapter)(const void *params);
    uint64_t adapted; /* 0 means any image */
    /* Optional. Without it, a pure node or a view passes alpha on, and any other reads it. */
    SgAlphaUse (*alpha_use)(const void *params);
    /* For a sink with `hears_lulls`: no frame has come for half a second, so it should write what
     * it holds. A call with `stalled` follows if the source seems to have stopped, or is lost. No
     * frame is in flight meanwhile. */
    SgStatus (*lull)(SgNode *node, bool stalled, SgError *error);
    /* Optional, for a type that names its inputs after the keys of `in`: whether `when` is one of
     * them, and so holds nothing back. */
    bool (*reads_when)(const void *params);
} SgNodeType;

/* What a plugin exports: its types, ending with NULL. */
SG_API const SgNodeType *const sg_plugin_types[];

/* Calls `function` on ranges that together cover [0, count), on as many threads as are idle, and
 * waits. No range is shorter than `grain`, unless it is the only one. Each gets its own `index`,
 * below SgSetup.threads. */
typedef void SgRangeFunction(const SgJob *job, void *context, int first, int end, int index);
SG_API void sg_job_split(const SgJob *job, int count, int grain, SgRangeFunction *function,
                         void *context);

/* Turns a cudaError_t into the result of a run function. */
SG_API SgStatus sg_job_check_cuda(const SgJob *job, int cuda_error);

/* For open(): more zeros that last as long as `state`, or NULL if there is no memory. */
SG_API void *sg_node_add_state(SgNode *node, size_t bytes);

/* Host memory that a source can lend, and that a GPU can read at full speed. */
SG_API SgStatus sg_node_allocate(SgNode *node, const SgShape *shape, SgBuffer **buffer,
                                 SgError *error);

/* What a node can tell the user without failing. More kinds may come. */
typedef enum SgNotice {
    SG_NOTICE_WARNING,
    SG_NOTICE_SKIPPED,     /* damaged input was left out, other than by returning SG_SKIP */
    SG_NOTICE_LOST,        /* a live source has stopped or its part has failed; it is tried again */
    SG_NOTICE_BACK,        /* it gives frames again */
    SG_NOTICE_PASSED_OVER, /* pictures of a kind that it cannot read */
    SG_NOTICE_LEFT_UNREAD, /* files that it still had when another source ended */
    SG_NOTICE_FAILED, /* from the run itself: one part has failed for good, and the others go on */
    SG_NOTICE_UNDELIVERED, /* messages that a sink has given up */
} SgNotice;

/* Passes a message to the program, and adds `count` to that kind's figure in SgStats. A node may
 * call it from open() to close(), on any thread. */
SG_API void sg_node_report(SgNode *node, SgNotice notice, int64_t count, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* For the statistics: how much a sink now holds that it has yet to deliver. It never waits. */
SG_API void sg_node_report_spool(SgNode *node, int64_t messages, int64_t bytes);

typedef enum SgFileUse {
    SG_FILE_READ,
    SG_FILE_WRITE,
    /* One of a numbered series, which is checked but not remembered, so that memory stays flat. */
    SG_FILE_WRITE_NUMBERED,
} SgFileUse;

/* Tells the run about a file. It refuses a write to one that it reads or has written already, or
 * that another run is writing. */
SG_API SgStatus sg_node_claim_file(SgNode *node, const char *path, SgFileUse use, SgError *error);

/* Whether the run's input has no end, as with a camera or a loop. It is known from the first frame
 * on. Any other run is a batch. */
SG_API bool sg_node_is_endless(const SgNode *node);

/* For a sink of a batch that waits for a server, to ask many times a second. After false it has to
 * go on without waiting, and the batch counts as cut short. */
SG_API bool sg_node_may_wait(SgNode *node);

typedef struct SgOutputParams {
    uint32_t flags; /* as for sg_output_open() */
    /* Optional, for a file that can be added to. In an endless run it gets each earlier file with
     * one of the path's names, until it makes one ready for more and returns true. */
    bool (*resume)(void *opaque, int descriptor);
    void *opaque;
    /* Optional. It hears of the bytes that each flush adds to a file. */
    void (*on_growth)(void *watcher, int64_t bytes);
    void *watcher;
} SgOutputParams;

/* As sg_output_open(), for a file of the run's results. An endless run never replaces a file. A
 * batch does so once all of it is whole, and until then the new file is NAME.partial.EXT. */
SG_API SgStatus sg_node_open_output(SgNode *node, const char *path, SgOutputParams params,
                                    SgOutput **output, SgError *error);

/* For open(): claims a file that other nodes of the same type may write too. `owner` is the first
 * that claimed it, perhaps `node` itself. The owner's state lasts as long as any of them,
 * so it is the place for the open file and a lock. */
SG_API SgStatus sg_node_share_file(SgNode *node, const char *path, SgNode **owner, SgError *error);

#endif
