/* A loaded model. All the nodes of a process that ask for one file on one device share it. */
#ifndef SG_ONNX_MODEL_H
#define SG_ONNX_MODEL_H

#include <pthread.h>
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

/* The types that a run of the model has shown its outputs to have for these inputs. */
typedef struct SgProbe {
    int64_t in_dims[SG_MAX_PORTS][SG_MAX_RANK];
    SgTensorType out[SG_MAX_PORTS];
} SgProbe;

typedef struct SgModel {
    SgModelRequest request; /* without its paths */
    struct stat file;
    int users;
    struct SgModel *next;

    OrtSession *session;
    bool is_split; /* the GPU's provider leaves some operators to the CPU */
    SgModelSide in, out;
    SgTensorType wishes[SG_MAX_PORTS]; /* the inputs, at the size that the metadata states */
    char *layout, *labels;             /* from the metadata, or NULL */

    /* The lock guards what follows, and a GPU's session. */
    pthread_mutex_t lock;
    void *stream; /* the cudaStream_t that the session is tied to, or NULL on the CPU */
    SgProbe probes[8];
    int n_probes;
    int next_probe; /* the oldest, which makes way */
} SgModel;

SgStatus sg_model_open(SgModel **model, const SgModelRequest *request, SgError *error);

/* Accepts a NULL model, and clears the pointer. */
void sg_model_close(SgModel **model);

/* Loading a model waits for the whole GPU, which would spoil a capture. So a capture holds this. */
void sg_models_lock(void);
void sg_models_unlock(void);

/* In session.c. On a GPU, the model needs its stream first. */
SgStatus sg_model_make_session(SgModel *model, const SgModelRequest *request, SgError *error);

/* In metadata.c: sets the layout and the labels, and completes the wishes. */
SgStatus sg_model_read_metadata(SgModel *model, SgError *error);

bool sg_type_is_fixed(const SgTensorType *declared);

#endif
