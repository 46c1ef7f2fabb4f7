/* A loaded model. All the nodes of a process that ask for one file on one device share it. */
#ifndef SG_ONNX_MODEL_H
#define SG_ONNX_MODEL_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "nodes/network/onnx/params.h"
#include "nodes/network/onnx/runtime.h"

typedef struct SgModelRequest {
    const char *path, *cache;
    SgProvider provider; /* never auto */
    SgPrecision precision;
    int gpu_index;
    int threads; /* the first request's count holds for all */
} SgModelRequest;

/* A model's inputs, or its outputs. */
typedef struct SgModelSide {
    int count;
    char *names[SG_MAX_PORTS];
    /* As the model declares them. A free dimension is -1, and a rank of 0 may mean any shape. */
    SgTensorType types[SG_MAX_PORTS];
    SgPort ports[SG_MAX_PORTS];
} SgModelSide;

/* What the numbers of a model's first output suggest. */
typedef enum SgLook {
    SG_LOOK_OTHER,
    SG_LOOK_YOLOX,
    SG_LOOK_DECODED_YOLOX, /* or YOLOv8's output, transposed */
    SG_LOOK_TWO_SCORES,    /* six columns, of which the last is no class */
    SG_LOOK_PROBABILITIES, /* one row that sums to 1 */
} SgLook;

/* The types that a run of the model has shown its outputs to have for these inputs. */
typedef struct SgProbe {
    int64_t in_dims[SG_MAX_PORTS][SG_MAX_RANK];
    SgTensorType out[SG_MAX_PORTS];
    SgLook look;
} SgProbe;

typedef struct SgModel {
    SgModelRequest request; /* without its paths */
    struct stat file;
    int users;
    atomic_int most_users; /* at one time; it stays while a camera's part is opened again */
    struct SgModel *next;

    OrtSession *session;
    bool is_split; /* the GPU's provider leaves some operators to the CPU */
    SgModelSide in, out;
    SgTensorType wishes[SG_MAX_PORTS]; /* the inputs, at the size that the metadata states */
    SgPresetId preset;                 /* these four are from the metadata */
    const char *layout;                /* or the task, if it is not one for detect; or NULL */
    char *labels;
    int extras;

    /* The lock guards what follows, and a GPU's session. */
    pthread_mutex_t lock;
    void *stream; /* the cudaStream_t that the session is tied to, or NULL on the CPU */
    SgProbe probes[8];
    int n_probes;
    int next_probe; /* the oldest, which makes way */
} SgModel;

SgStatus sg_model_open(SgModel **model, const SgModelRequest *request, SgError *error);

/* A second session of the same model, for one user. `path` has to be the file that it was. */
SgStatus sg_model_open_twin(SgModel **twin, const SgModel *model, const char *path, SgError *error);

/* Accepts a NULL model, and clears the pointer. */
void sg_model_close(SgModel **model);

/* Loading a model waits for the whole GPU, which would spoil a capture. So a capture holds this. */
void sg_models_lock(void);
void sg_models_unlock(void);

/* In session.c. On a GPU, the model needs its stream first. */
SgStatus sg_model_make_session(SgModel *model, const SgModelRequest *request, SgError *error);

/* In metadata.c. It also completes the first wish, and needs the roles. */
SgStatus sg_model_read_metadata(SgModel *model, SgError *error);

/* In roles.c: gives the outputs their roles, if they are a detector's boxes and scores. */
void sg_model_find_roles(SgModel *model);
/* The declared type of the output with that role, or NULL. */
const SgTensorType *sg_model_output_for(const SgModel *model, const char *role);

/* In look.c. `image` is the input that gave the output. */
SgLook sg_look_of(const SgTensorType *output, const void *items, const SgTensorType *image);

bool sg_type_is_fixed(const SgTensorType *declared);

#endif
