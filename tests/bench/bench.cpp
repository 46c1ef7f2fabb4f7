#include "bench.hpp"

#include <algorithm>
#include <cstring>
#include <malloc.h>
#include <map>

static SgError error;

static void check(SgStatus status)
{
    if (status)
        fail(status < 0 ? error.message : "the run ended early");
}

void fail(const std::string &why)
{
    fprintf(stderr, "benchmark failed: %s\n", why.c_str());
    exit(1);
}

std::string graph_path(const std::string &name)
{
    return "graphs/" + name + ".yaml";
}

std::string data_path(const std::string &name)
{
    const char *folder = getenv("SG_DATA");
    return std::string(folder ? folder : "../shared/data") + "/" + name;
}

static size_t row_bytes_of(const SgShape &shape)
{
    size_t bytes = 0;
    int rows;
    sg_shape_plane(&shape, 0, &bytes, &rows);
    return bytes;
}

static SgView packed_view(const SgShape &shape, uint8_t *data, SgDevice device)
{
    return { shape, device, { data }, { ptrdiff_t(row_bytes_of(shape)) } };
}

size_t Image::row_bytes() const
{
    return row_bytes_of(shape);
}

SgView Image::view()
{
    return packed_view(shape, bytes.data(), {});
}

Image copy_of(const SgView &view)
{
    Image image{ view.shape, {} };
    size_t bytes = 0;
    int rows = 0;
    sg_shape_plane(&view.shape, 0, &bytes, &rows);
    if (view.shape.format == SG_FORMAT_TABLE)
        bytes = sizeof(SgTableHeader) + size_t(view.shape.row->bytes) *
                                            reinterpret_cast<SgTableHeader *>(view.data[0])->count;
    for (int y = 0; y < rows; y++)
        image.bytes.insert(image.bytes.end(), view.data[0] + y * view.stride[0],
                           view.data[0] + y * view.stride[0] + bytes);
    return image;
}

Image load_image(const std::string &path)
{
    Image image;
    Pipeline({ "nodes: {in: {type: source}, out: {type: sink, in: in}}\n",
               { { "in.path", path } },
               {},
               { "out" } })
        .pull([&](const SgView &view) { image = copy_of(view); });
    return image;
}

const std::vector<Image> &photos()
{
    static const std::vector<Image> all = {
        load_image(data_path("jpeg/flower_progressive_420.jpg")),
        load_image(data_path("pairs/zircon_color_a.jpg")),
        load_image(data_path("depth/tum_fr2_color.png")),
        load_image(data_path("documents/2john.ppm")),
    };
    return all;
}

static int mirror(int position, int length)
{
    position %= 2 * length;
    return position < length ? position : 2 * length - 1 - position;
}

Frames::Frames(const std::vector<Image> &pictures, int width, int height)
    : shape{ pictures[0].shape.format, width, height }, row_bytes(row_bytes_of(shape)),
      frame_bytes(row_bytes * height), count(int(400000000 / frame_bytes) + 1),
      bytes(frame_bytes * count)
{
    const size_t pixel_bytes = row_bytes / width;
    for (size_t first = 0; first < pictures.size(); first++) {
        const Image &picture = pictures[first];
        std::vector<uint8_t> wide((row_bytes + count * pixel_bytes) * picture.shape.height);
        uint8_t *to = wide.data();
        for (int y = 0; y < picture.shape.height; y++)
            for (int x = 0; x < width + count; x++, to += pixel_bytes)
                memcpy(
                    to,
                    &picture
                         .bytes[(size_t(y) * picture.shape.width + mirror(x, picture.shape.width)) *
                                pixel_bytes],
                    pixel_bytes);
        for (size_t frame = first; frame < size_t(count); frame += pictures.size())
            for (int y = 0; y < height; y++)
                memcpy(&bytes[frame * frame_bytes + y * row_bytes],
                       &wide[(size_t(mirror(y + 7 * int(frame), picture.shape.height)) *
                                  (width + count) +
                              frame) *
                             pixel_bytes],
                       row_bytes);
    }
}

SgView Frames::view(int index, uint8_t *base, SgDevice device) const
{
    return packed_view(shape, base + index % count * frame_bytes, device);
}

SgView Frames::view(int index)
{
    return view(index, bytes.data());
}

Pipeline::Pipeline(Setup given) : setup(std::move(given))
{
    SgGraph *graph;
    const auto load =
        setup.graph.find('\n') == std::string::npos ? sg_graph_load_file : sg_graph_load_string;
    check(load(&graph, setup.graph.c_str(), setup.types, &error));
    for (const auto &[key, value] : setup.settings)
        check(sg_graph_set(graph, key.c_str(), value.c_str(), &error));
    SgRunParams params = { sizeof(params), setup.device, nullptr, setup.threads };
    params.alone_on_gpu = true;
    params.no_fuse = !setup.fuse;
    check(sg_run_create(&run, graph, &params, &error));
    sg_graph_destroy(&graph);
    const SgBindParams results = { sizeof(results), setup.results };
    for (const std::string &name : setup.sources)
        check(sg_run_bind(run, name.c_str(), nullptr, &error));
    for (const std::string &name : setup.sinks)
        check(sg_run_bind(run, name.c_str(), &results, &error));
    check(sg_run_start(run, &error));
}

Pipeline::~Pipeline()
{
    sg_run_destroy(&run);
    for (SgBuffer *buffer : kept)
        sg_buffer_unref(&buffer);
}

void Pipeline::set(const char *key, const std::string &value)
{
    check(sg_run_set(run, key, value.c_str(), &error));
}

void Pipeline::push(size_t source, const SgView &frame)
{
    const SgLoan loan = { sizeof(loan), frame };
    check(sg_run_push(run, setup.sources[source].c_str(), &loan, SG_FOREVER, &error));
}

SgView Pipeline::allocate(const SgShape &shape)
{
    SgView view;
    check(sg_run_allocate(run, &shape, {}, &kept.emplace_back(), &error));
    check(sg_buffer_view_host(kept.back(), &view, &error));
    return view;
}

SgView Pipeline::keep(const SgView &frame)
{
    const SgView view = allocate(frame.shape);
    check(sg_view_render(&view, &frame, &error));
    return view;
}

void Pipeline::lend(const SgView &memory)
{
    const SgLoan loan = { sizeof(loan), memory };
    check(sg_run_lend(run, setup.sinks[0].c_str(), &loan, &error));
}

void Pipeline::pull(const std::function<void(const SgView &)> &look)
{
    for (const std::string &sink : setup.sinks) {
        SgBuffer *buffer;
        SgView view;
        check(sg_run_pull(run, sink.c_str(), &buffer, nullptr, SG_FOREVER, &error));
        check((sg_buffer_device(buffer).kind == SG_DEVICE_CPU
                   ? sg_buffer_view_host
                   : sg_buffer_view_device)(buffer, &view, &error));
        if (look)
            look(view);
        sg_buffer_unref(&buffer);
    }
}

Contender Pipeline::streaming(const std::function<void(int)> &feed, int depth)
{
    return [this, feed, depth](int first, int count) {
        for (int pushed = 0, pulled = 0; pulled < count; pulled++) {
            for (; pushed < count && pushed - pulled < depth; pushed++)
                feed(first + pushed);
            pull();
        }
    };
}

static std::map<std::string, void (*)()> &benchmarks()
{
    static std::map<std::string, void (*)()> all;
    return all;
}

Benchmark::Benchmark(const char *name, void (*run)()) noexcept
{
    benchmarks()[name] = run;
}

int main(int argc, char **argv)
{
    // A peer's temporaries then stay in the heap, and cost it no page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_ARENA_MAX, 1);
    for (const auto &[name, run] : benchmarks())
        if (argc == 1 || std::count(argv + 1, argv + argc, name))
            run();
}
