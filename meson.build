project('streamgraph', 'c', version: '0.2.0', license: 'MIT', meson_version: '>= 0.61',
        default_options: ['buildtype=release', 'c_std=c11', 'warning_level=2'])

cc = meson.get_compiler('c')
if host_machine.endian() != 'little' or cc.sizeof('void *') != 8
  error('streamgraph needs a 64-bit little-endian processor')
endif

# A fused multiply-add rounds once, so it would give floats that differ between processors.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', language: 'c')
# Even in an unoptimised build, this drops the run_cuda functions when there is no CUDA.
add_project_arguments('-ffunction-sections', '-fdata-sections', language: 'c')
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
if get_option('b_sanitize') != 'none'
  # -g1 gives a report its line numbers, at far less cost than full debug info.
  add_project_arguments('-DSG_SANITIZED', '-fno-sanitize-recover=undefined', get_option('debug') ? [] : '-g1', language: 'c')
endif
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link',
                        '-fsanitize-coverage-ignorelist=' + meson.current_source_dir() / 'tests/fuzz/unguided', language: 'c')
endif
strict = cc.get_supported_arguments(
  '-Wpedantic', '-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  '-Wold-style-definition', '-Wwrite-strings', '-Wformat=2', '-Wundef', '-Wvla', '-Wno-format-truncation')
# clang gives these for the system's macros too.
strict += cc.get_id() == 'gcc' ? ['-Wcast-qual', '-Wdouble-promotion'] : []

public_include = include_directories('core/include')
includes = [include_directories('.'), public_include]
threads = dependency('threads')
libm = cc.find_library('m')

subdir('nodes')
subdir('kernels')
subdir('core')

for_wheel = get_option('python') == 'wheel'

# The tests link the internals, and everything else the public library.
internals = static_library(
  'internals', core_sources, node_sources, have_cuda ? cuda_node_sources : [], kernel_sources,
  c_args: [strict, core_args, node_args], include_directories: includes,
  dependencies: [core_deps, node_deps], link_whole: [vector_kernels, before_frames],
  gnu_symbol_visibility: 'hidden')
libstreamgraph = library(
  'streamgraph', link_whole: internals, dependencies: [core_deps, node_deps],
  link_args: ['-Wl,--exclude-libs,libcudart_static.a'],
  soversion: 1, install: true)
streamgraph_dep = declare_dependency(link_with: libstreamgraph, include_directories: public_include)
meson.override_dependency('streamgraph', streamgraph_dep)

install_subdir('core/include/streamgraph', install_dir: get_option('includedir'))
install_subdir('graphs', install_dir: get_option('datadir') / 'streamgraph')
install_subdir('examples', install_dir: get_option('datadir') / 'streamgraph')
import('pkgconfig').generate(
  name: 'streamgraph', description: 'Stream graphs for vision on the CPU and on CUDA',
  libraries: get_option('default_library') == 'static' ? [libstreamgraph] : ['-L${libdir}', '-lstreamgraph'])

subdir('nodes/network/onnx')
subdir('nodes/video')
subdir('nodes/messages')
subdir('nodes/measure/zxing')
subdir('gst-plugin')
subdir('python')
subdir('tools')
subdir('tests')

summary({'CUDA': have_cuda ? ' '.join(cuda_archs) : false, 'PNG': png.found(), 'JPEG': jpeg.found(),
         'TIFF': tiff.found(), 'BMP': stb.found(), 'WebP': webp.found(),
         'GStreamer': have_gstreamer, 'CUDAMemory': have_gst_cuda, 'libav': have_libav,
         'MQTT and HTTP': have_messages, 'Barcodes': have_barcode, 'Server': have_server,
         'Python': have_python}, bool_yn: true)
