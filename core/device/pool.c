#include "core/device/pool.h"

#include <pthread.h>
#include <stdlib.h>

#include <streamgraph/run.h>

struct SgPool {
    SgAllocator allocator;
    pthread_mutex_t lock;
    SgBuffer *free; /* the latest first, since it is the likeliest to be in a cache */
    int users;      /* the owner, and each buffer that is out */
};

SgStatus sg_pool_create(SgPool **out, SgAllocator allocator, SgError *error)
{
    SgPool *pool = *out = calloc(1, sizeof(*pool));
    if (!pool)
        return sg_out_of_memory(error);
    pool->allocator = (SgAllocator){ sg_backend_ref(allocator.backend), allocator.pinned };
    pool->users = 1;
    pthread_mutex_init(&pool->lock, NULL);
    return SG_OK;
}

static void leave(SgPool *pool, SgBuffer *returned)
{
    pthread_mutex_lock(&pool->lock);
    if (returned) {
        returned->next_free = pool->free;
        pool->free = returned;
    }
    const bool last = --pool->users == 0;
    pthread_mutex_unlock(&pool->lock);
    if (!last)
        return;
    SgBackend *backend = pool->allocator.backend;
    for (SgBuffer *buffer = pool->free, *next; buffer; buffer = next) {
        next = buffer->next_free;
        if (buffer->last_read)
            backend->driver->event_destroy(backend, buffer->last_read);
        sg_memory_free(&buffer->memory);
        free(buffer);
    }
    pthread_mutex_destroy(&pool->lock);
    sg_backend_unref(&pool->allocator.backend);
    free(pool);
}

void sg_pool_destroy(SgPool **pool)
{
    if (*pool)
        leave(*pool, NULL);
    *pool = NULL;
}

static SgBuffer *take_any(SgPool *pool)
{
    pthread_mutex_lock(&pool->lock);
    SgBuffer *buffer = pool->free ? pool->free : calloc(1, sizeof(*buffer));
    if (buffer) {
        pool->free = buffer->next_free;
        pool->users++;
        buffer->pool = pool;
        buffer->release = NULL;
        buffer->has_time = false;
        buffer->place = (SgPlace){ 0 };
        atomic_store(&buffer->references, 1);
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

SgStatus sg_pool_take(SgPool *pool, const SgShape *shape, SgBuffer **out, SgError *error)
{
    const SgDevice device = pool->allocator.pinned ? (SgDevice){ 0 } : pool->allocator.backend->id;
    SgBuffer *buffer = *out = take_any(pool);
    if (!buffer)
        return sg_out_of_memory(error);
    const SgStatus status = sg_memory_fit(&buffer->memory, pool->allocator,
                                          sg_view_lay_out(NULL, shape, device, NULL), error);
    if (status)
        sg_buffer_unref(out);
    else
        sg_view_lay_out(&buffer->view, shape, device, buffer->memory.data);
    return status;
}

SgStatus sg_pool_wrap(SgPool *pool, const SgLoan *loan, SgBuffer **out, SgError *error)
{
    SgBuffer *buffer = *out = take_any(pool);
    if (!buffer)
        return sg_out_of_memory(error);
    buffer->view = loan->view;
    buffer->release = loan->release;
    buffer->opaque = loan->opaque;
    return SG_OK;
}

SgBuffer *sg_buffer_ref(SgBuffer *buffer)
{
    atomic_fetch_add(&buffer->references, 1);
    return buffer;
}

void sg_buffer_unref(SgBuffer **pointer)
{
    SgBuffer *buffer = *pointer;
    *pointer = NULL;
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) > 1)
        return;
    if (buffer->release)
        buffer->release(buffer->opaque);
    leave(buffer->pool, buffer);
}

SgStatus sg_buffer_await_readers(SgBuffer *buffer, SgQueue *queue, SgError *error)
{
    if (buffer->may_be_read)
        SG_TRY(queue->backend->driver->await(queue, buffer->last_read, error));
    buffer->may_be_read = false;
    return SG_OK;
}

/* One event stands for all readers, because each waits for the one before it. Memory that is freed
 * and not reused is safe too, as cudaFree() waits for the device. */
SgStatus sg_buffer_reuse_after(SgBuffer *buffer, void *stream, SgError *error)
{
    SgPool *pool = buffer->pool;
    if (buffer->view.device.kind != SG_DEVICE_CUDA || buffer->view.data[0] != buffer->memory.data)
        return sg_error_set(error, SG_ERROR_USAGE,
                            "only a run's own CUDA memory can wait for a stream");
    SgQueue reader = { pool->allocator.backend, stream };
    const SgDriver *driver = reader.backend->driver;
    pthread_mutex_lock(&pool->lock);
    SgStatus status =
        buffer->may_be_read ? driver->await(&reader, buffer->last_read, error) : SG_OK;
    if (!status)
        status = driver->record(&reader, &buffer->last_read, false, error);
    buffer->may_be_read |= !status;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

SgDevice sg_buffer_device(const SgBuffer *buffer)
{
    return buffer->view.device;
}

bool sg_buffer_timing(const SgBuffer *buffer, SgTiming *timing)
{
    const SgTiming known = { .time = buffer->time, .utc = buffer->utc }, none = { 0 };
    *timing = buffer->has_time ? known : none;
    return buffer->has_time;
}

const SgPlace *sg_buffer_place(const SgBuffer *buffer)
{
    return &buffer->place;
}

static SgStatus give_view(const SgBuffer *buffer, bool host, SgView *view, SgError *error)
{
    const bool matches = (buffer->view.device.kind == SG_DEVICE_CPU) == host;
    *view = matches ? buffer->view : (SgView){ 0 };
    if (!matches)
        return sg_error_set(error, SG_ERROR_USAGE,
                            "the buffer is in %s memory, so it has no %s pointer; bind the sink to "
                            "the memory that you want",
                            sg_memory_label(buffer->view.device).text, host ? "host" : "device");
    return SG_OK;
}

SgStatus sg_buffer_view_host(const SgBuffer *buffer, SgView *view, SgError *error)
{
    return give_view(buffer, true, view, error);
}

SgStatus sg_buffer_view_device(const SgBuffer *buffer, SgView *view, SgError *error)
{
    return give_view(buffer, false, view, error);
}
