/* A program that has CUDA work of its own. */
#include <pthread.h>
#include <unistd.h>

#include "tests/support/graphs.h"

#if SG_HAVE_CUDA
#include <cuda_runtime_api.h>

static void dawdle(void *unused)
{
    (void)unused;
    usleep(20000);
}

static atomic_bool synchronizing;

/* Gives the number of its calls that failed. */
static void *keep_synchronizing(void *unused)
{
    (void)unused;
    intptr_t failures = 0;
    while (synchronizing)
        failures += cudaDeviceSynchronize() != cudaSuccess;
    return (void *)failures;
}
#endif

/* The stream fills the frame well after the push, so a run that did not wait would see the last. */
static void device_frames_follow_the_callers_stream(void **state)
{
    (void)state;
    require_gpu();
#if SG_HAVE_CUDA
    const SgDevice gpu = { SG_DEVICE_CUDA, 0 };
    cudaStream_t stream;
    uint8_t *memory, result[64 * 8];
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), 0);
    assert_int_equal(cudaMalloc((void **)&memory, 2 * sizeof(result)), 0);
    SgRun *run = start_run(
        "nodes: {in: {type: source}, gray: {type: blur-gray, in: in}, out: {type: sink, in: gray}}",
        (SgRunParams){ .device = "cuda" }, BOUND("in", "out"));
    atomic_int released = 0;
    for (int value = 1; value <= 6; value++) {
        SgLoan frame = gray_loan(memory, 64, 8), lent = gray_loan(memory + sizeof(result), 64, 8);
        frame.view.device = lent.view.device = gpu;
        frame.stream = stream;
        frame.release = count_release;
        frame.opaque = &released;
        assert_int_equal(cudaLaunchHostFunc(stream, dawdle, NULL), 0);
        assert_int_equal(cudaMemsetAsync(memory, value, sizeof(result), stream), 0);
        OK(sg_run_lend(run, "out", &lent, &last_error));
        OK(sg_run_push(run, "in", &frame, SG_FOREVER, &last_error));
        SgBuffer *buffer;
        SgView view;
        OK(sg_run_pull(run, "out", &buffer, NULL, SG_FOREVER, &last_error));
        assert_int_equal(sg_buffer_view_host(buffer, &view, &last_error), SG_ERROR_USAGE);
        OK(sg_buffer_view_device(buffer, &view, &last_error));
        assert_ptr_equal(view.data[0], lent.view.data[0]);
        assert_int_equal(cudaMemcpy(result, view.data[0], sizeof(result), cudaMemcpyDefault), 0);
        assert_true(result[0] == value && result[sizeof(result) - 1] == value && released == value);
        sg_buffer_unref(&buffer);
    }
    SgStats stats = { 0 };
    sg_run_read_stats(run, &stats);
    assert_int_equal(stats.copies, 0);
    sg_run_destroy(&run);
    assert_int_equal(cudaFree(memory) | cudaStreamDestroy(stream), 0);
#endif
}

/* Each new level has a replay built again, which a stream capture would not let pass. */
static void the_programs_own_synchronizing_is_never_disturbed(void **state)
{
    (void)state;
    require_gpu();
#if SG_HAVE_CUDA
    SgRun *run =
        start_run(CHAIN("type: binarize"), (SgRunParams){ .device = "cuda" }, BOUND("in", "out"));
    pthread_t thread;
    void *failures;
    synchronizing = true;
    assert_int_equal(pthread_create(&thread, NULL, keep_synchronizing, NULL), 0);
    for (int frame = 0; frame < 1000; frame++) {
        uint8_t pixel = 100, mask;
        OK(sg_run_set(run, "node.level", frame / 5 % 2 ? "50" : "150", &last_error));
        OK(push_row(run, "in", &pixel, 1));
        pull_gray(run, "out", &mask);
        assert_int_equal(mask, frame / 5 % 2 ? 255 : 0);
    }
    synchronizing = false;
    pthread_join(thread, &failures);
    assert_null(failures);
    sg_run_destroy(&run);
#endif
}

typedef struct Probe {
    bool has_context, has_stream;
} Probe;

static Probe probe;

static SgStatus prepare_on_gpu(SgPreparation *preparation)
{
#if SG_HAVE_CUDA
    probe.has_stream = preparation->stream;
    probe.has_context = !cudaMalloc(&preparation->prepared, 1) &&
                        !cudaMemsetAsync(preparation->prepared, 42, 1, preparation->stream);
#endif
    return preparation->prepared ? SG_OK : SG_ERROR_DEVICE;
}

static void release_on_gpu(void *prepared)
{
    (void)prepared;
#if SG_HAVE_CUDA
    probe.has_context = !cudaFree(prepared);
#endif
}

static SgStatus copy_and_wait(const SgJob *job)
{
    (void)job;
#if SG_HAVE_CUDA
    SG_TRY(sg_job_check_cuda(job, cudaMemcpyAsync(job->out[0]->data[0], job->prepared, 1,
                                                  cudaMemcpyDefault, job->stream)));
    SG_TRY(sg_job_check_cuda(job, cudaStreamSynchronize(job->stream)));
#endif
    return SG_OK;
}

static void a_node_prepares_on_the_gpu_and_may_wait_for_it(void **state)
{
    (void)state;
    require_gpu();
    const SgPort gray = { .name = "image", .formats = SG_FORMAT_BIT(SG_FORMAT_GRAY8) };
    const SgNodeType model = { TEST_FILTER(&gray, &gray, never_run),
                               .name = "model",
                               .flags = SG_NODE_BLOCKS,
                               .run_cuda = copy_and_wait,
                               .prepare = prepare_on_gpu,
                               .release = release_on_gpu };
    SgRun *run = create_run(CHAIN("type: model"), TYPES(&model), (SgRunParams){ .device = "cuda" },
                            BOUND("in", "out"));
    uint8_t pixel = 0;
    OK(sg_run_start(run, &last_error));
    OK(push_row(run, "in", &pixel, 1));
    pull_gray(run, "out", &pixel);
    assert_true(pixel == 42 && probe.has_context && probe.has_stream);
    probe.has_context = false;
    sg_run_destroy(&run);
    assert_true(probe.has_context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(device_frames_follow_the_callers_stream),
        cmocka_unit_test(the_programs_own_synchronizing_is_never_disturbed),
        cmocka_unit_test(a_node_prepares_on_the_gpu_and_may_wait_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
