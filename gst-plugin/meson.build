if not have_gstreamer
  subdir_done()
endif

gst_plugin = shared_module(
  'gststreamgraph', 'caps.c', 'children.c', 'errors.c', 'filter.c', 'gap.c', 'mux.c', 'plugin.c', 'pool.c',
  'properties.c', 'proxy.c', 'records.c', 'regions.c', 'runner.c', 'submission.c', 'timing.c',
  have_gst_cuda ? 'cuda.c' : 'no_cuda.c',
  c_args: gst_args, include_directories: includes, link_with: gst_formats,
  dependencies: [streamgraph_dep, gstreamer, gst_cuda, libm], gnu_symbol_visibility: 'hidden',
  install: true, install_dir: get_option('libdir') / 'gstreamer-1.0', install_rpath: '$ORIGIN/..',
  build_rpath: '$ORIGIN')
