gstreamer = []
have_gstreamer = true
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0', 'gstreamer-app-1.0']
  gstreamer += dependency(name, version: '>= 1.20', required: get_option('gstreamer'), include_type: 'system')
  have_gstreamer = have_gstreamer and gstreamer[-1].found()
endforeach
have_gst_cuda = false
have_libav = false
if not have_gstreamer
  subdir_done()
endif

gst_cuda = []
if have_cuda
  found = dependency('gstreamer-cuda-1.0', required: false, include_type: 'system')
  have_gst_cuda = found.found()
  gst_cuda = have_gst_cuda ? [found, cudart.partial_dependency(compile_args: true), cc.find_library('dl')] : []
endif

# Wherever libgstcuda is, these are too.
for_nvdec = []
foreach name : have_gst_cuda ? ['gstreamer-codecparsers-1.0', 'gstreamer-gl-1.0'] : []
  for_nvdec += dependency(name, include_type: 'system')
endforeach

gst_args = [strict, core_args, '-DGST_USE_UNSTABLE_API', '-DSG_HAVE_GST_CUDA=@0@'.format(have_gst_cuda.to_int())]
gst_formats = static_library('formats', 'cuda_memory.c', 'formats.c', 'nvmm.c', c_args: gst_args, include_directories: includes,
                             dependencies: [gstreamer, gst_cuda, cc.find_library('dl')],
                             gnu_symbol_visibility: 'hidden')

video_module = shared_module(
  'video', 'assembly.c', 'bytes.c', 'camera_mode.c', 'choice.c', 'connection.c', 'container.c', 'cutter.c',
  'damage.c',
  'decoding.c', 'download.c', 'encoding.c', 'enquiry.c', 'file_sink.c', 'fragments.c',
  'gate.c', 'lag.c', 'lending.c', 'losses.c',
  'module.c', 'news.c', 'pace.c', 'packet_times.c', 'picture_start.c', 'pipeline.c', 'quirks.c', 'reader.c',
  'recorder.c', 'stamps.c', 'stream.c', 'tap.c', 'trust.c', 'turnstile.c', 'writer.c', have_gst_cuda ? 'nvdec.c' : [], name_prefix: '',
  c_args: gst_args, include_directories: includes, link_with: gst_formats,
  dependencies: [streamgraph_dep, gstreamer, gst_cuda, for_nvdec, libm, dependency('gio-2.0', include_type: 'system')],
  gnu_symbol_visibility: 'hidden',
  install: true, install_dir: get_option('libdir') / 'streamgraph', install_rpath: '$ORIGIN/..',
  build_rpath: '$ORIGIN')

libav = []
have_libav = true
foreach name, version : {'libavformat': '58.76', 'libavcodec': '58.134', 'libavfilter': '7.110', 'libavutil': '56.70'}
  libav += dependency(name, version: '>= ' + version, required: get_option('libav'), include_type: 'system')
  have_libav = have_libav and libav[-1].found()
endforeach
libav_module = not have_libav ? [] : shared_module(
  'libav', 'libav/caps.c', 'libav/element.c', 'libav/pictures.c', 'libav/track.c', 'damage.c', 'picture_start.c',
  name_prefix: '', c_args: gst_args, include_directories: includes, gnu_symbol_visibility: 'hidden',
  dependencies: [streamgraph_dep.partial_dependency(includes: true), gstreamer, libav],
  install: true, install_dir: get_option('libdir') / 'streamgraph')

nvmm_sources = files('nvmm_surfaces.c')
if get_option('nvmm')
  if not have_cuda
    error('nvmm needs CUDA')
  endif
  board_libraries = ['/usr/lib/aarch64-linux-gnu/nvidia', '/usr/lib/aarch64-linux-gnu/tegra']
  shared_module(
    'streamgraph-nvmm', nvmm_sources, c_args: [gst_args, '-isystem/usr/src/jetson_multimedia_api/include'],
    include_directories: includes, gnu_symbol_visibility: 'hidden', install: true, install_rpath: '$ORIGIN',
    dependencies: [streamgraph_dep, gstreamer, cudart.partial_dependency(compile_args: true),
                   cc.find_library('cuda', dirs: board_libraries), cc.find_library('nvbufsurface', dirs: board_libraries)])
endif
