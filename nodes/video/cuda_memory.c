#include "nodes/video/cuda_memory.h"

#if SG_HAVE_GST_CUDA

#include <gst/cuda/gstcudacontext.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudamemory.h>
#include <gst/cuda/gstcudautils.h>

/* Some versions of GStreamer destroy a context with its wrapper, so each wrapper is kept. */
static GstCudaContext *wrap(void *context, int gpu)
{
    static GMutex lock;
    static GHashTable *wrappers;
    char *key = g_strdup_printf("%p %d", context, gpu);
    g_mutex_lock(&lock);
    if (!wrappers)
        wrappers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GstCudaContext *wrapper = g_hash_table_lookup(wrappers, key);
    wrapper = wrapper ? wrapper : gst_cuda_context_new_wrapped(context, gpu);
    g_hash_table_insert(wrappers, key, wrapper);
    g_mutex_unlock(&lock);
    return wrapper;
}

bool sg_cuda_memory_share_context(GstElement *pipeline, void *context, int gpu)
{
    GstCudaContext *wrapper = context && gst_cuda_load_library() ? wrap(context, gpu) : NULL;
    if (!wrapper)
        return false;
    /* NVDEC's plugin does this last, a second after it has let other cameras make decoders. */
    gst_cuda_memory_init_once();
    g_autoptr(GstContext) shared = gst_context_new_cuda_context(wrapper);
    gst_element_set_context(pipeline, shared);
    return true;
}

GstMapFlags sg_cuda_memory_map_flag(GstBuffer *buffer, void *context)
{
    GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
    if (!context || !memory || !gst_is_cuda_memory(memory) ||
        gst_cuda_context_get_handle(GST_CUDA_MEMORY_CAST(memory)->context) != context)
        return 0;
#if GST_CHECK_VERSION(1, 24, 0)
    /* From 1.24 the producer may still be at work, and mapping does not wait. */
    gst_cuda_memory_sync(GST_CUDA_MEMORY_CAST(memory));
#endif
    return GST_MAP_CUDA;
}

#else

bool sg_cuda_memory_share_context(GstElement *pipeline, void *context, int gpu)
{
    (void)pipeline, (void)context, (void)gpu;
    return false;
}

GstMapFlags sg_cuda_memory_map_flag(GstBuffer *buffer, void *context)
{
    (void)buffer, (void)context;
    return 0;
}

#endif
