# ONNX Runtime is loaded when a graph needs it, so the module builds without it.
infer_module = shared_module(
  'infer', 'call.c', 'cpu.c', 'family.c', 'independence.c', 'inputs.c', 'look.c', 'metadata.c', 'model.c',
  'node.c', 'roles.c', 'runtime.c', 'session.c', 'share.c', '../presets.c',
  have_cuda ? ['capture.c', 'gpu.c', 'stage.c', 'stages.c'] : 'no_gpu.c', name_prefix: '',
  c_args: [strict, core_args], include_directories: includes,
  dependencies: [streamgraph_dep, cudart, threads, json, libm, cc.find_library('dl')],
  link_args: '-Wl,--exclude-libs,libcudart_static.a', gnu_symbol_visibility: 'hidden',
  install: true, install_dir: get_option('libdir') / 'streamgraph', install_rpath: '$ORIGIN/..')
