test_args = cc.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-format-truncation')
subdir('bench')
subdir('fuzz')

cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if not cmocka.found()
  subdir_done()
endif

if get_option('b_sanitize').contains('address')
  # The tests go by gcc's macro.
  test_args += cc.get_id() == 'clang' ? '-D__SANITIZE_ADDRESS__' : []
  runtime = cc.get_id() == 'clang' ? 'libclang_rt.asan-@0@.so'.format(host_machine.cpu_family()) : 'libasan.so'
  runtime = run_command(cc.cmd_array(), '-print-file-name=' + runtime, check: true).stdout().strip()
  add_test_setup('sanitized', exe_wrapper: [find_program('sanitized/run'), runtime], is_default: true)
endif

test_deps = [cmocka, core_deps, node_deps]
support = static_library('support', 'support/test.c', 'support/graphs.c', 'support/usage.c', 'kernels/trial.c',
                         c_args: test_args, include_directories: includes, dependencies: test_deps)

wrap_allocators = []
foreach function : ['malloc', 'calloc', 'realloc', 'posix_memalign', 'strdup', 'cudaMalloc', 'cudaHostAlloc']
  wrap_allocators += '-Wl,--wrap=' + function
endforeach

foreach name : ['kernels/background', 'kernels/binarize', 'kernels/filters', 'kernels/match', 'kernels/movers',
                'kernels/networks', 'kernels/normals', 'kernels/pixels',
                'kernels/project', 'kernels/resample', 'kernels/tables',
                'run/allocations', 'run/api', 'run/batches', 'run/cameras', 'run/conditions', 'run/corners',
                'run/cuda_caller', 'run/holding', 'run/launches', 'run/live',
                'run/node_api', 'run/threads', 'run/every_node', 'run/formats', 'run/formulas',
                'run/graph_changes', 'run/random_graphs', 'run/recovery', 'run/reloads', 'run/soak', 'run/tables',
                'run/tensors', 'run/watching']
  program = executable(name.underscorify(), name + '.c', c_args: test_args, include_directories: includes,
                       link_with: [support, internals], dependencies: test_deps,
                       link_args: name == 'run/allocations' ? wrap_allocators : [])
  slow = name in ['run/allocations', 'run/every_node'] ? ['slow'] : []
  scheduler = name in ['run/allocations', 'run/batches', 'run/cameras', 'run/holding', 'run/random_graphs',
                       'run/recovery', 'run/reloads', 'run/soak'] ? ['scheduler'] : []
  test(name, program, suite: [name.split('/')[0]] + slow + scheduler, timeout: 600)
endforeach

fail_wraps = ['-Wl,--wrap=pthread_create']
foreach function : get_option('b_sanitize') == 'none' ? [] : ['malloc', 'calloc', 'realloc', 'posix_memalign']
  fail_wraps += '-Wl,--wrap=' + function
endforeach
test('run/faults', executable('run_faults', 'run/faults.c', 'run/failing.c', c_args: [test_args, node_args, '-fno-builtin'],
                              include_directories: includes, link_with: [support, internals],
                              dependencies: test_deps, link_args: fail_wraps),
     suite: ['run', 'faults'], timeout: 600)

plugins = []
foreach name, source : {'add-one': '../examples/add-one/add_one.c', 'awkward': 'plugins/awkward.c', 'future': 'plugins/future.c'}
  kernel = []
  if have_cuda and name != 'future'
    kernel = custom_target(name + '.cu', input: source + 'u', output: name + '.cu.o', depfile: name + '.cu.d',
                           command: nvcc_command)
  endif
  plugins += shared_module(name, source, kernel, name_prefix: '', c_args: [test_args, have_cuda ? '-DWITH_CUDA' : []],
                           dependencies: [streamgraph_dep, cudart])
endforeach
plugins += shared_module('names', 'plugins/names.c', name_prefix: '', c_args: test_args, dependencies: cc.find_library('dl'))

if have_gstreamer
  gst_check = dependency('gstreamer-check-1.0', include_type: 'system')
  program = executable('gst_element', 'gst/element.c', 'gst/failure.c', 'gst/gaps.c', 'gst/mux.c', 'gst/seek.c',
                       'gst/harness.c', c_args: test_args,
                       include_directories: includes, link_with: [support, internals],
                       dependencies: [test_deps, gstreamer, gst_check])
  test('gst/element', program, suite: 'gst', depends: gst_plugin, timeout: 600, workdir: meson.project_source_root())
  test('gst/lag', executable('gst_lag', 'gst/lag.c', '../nodes/video/lag.c', c_args: test_args,
                             include_directories: includes, link_with: [support, internals], dependencies: test_deps),
       suite: 'gst')
  plugins += shared_module('gstjetsonstandins', 'gst/jetson_standins.c', 'gst/nvmm/converter.c', c_args: test_args,
                           dependencies: gstreamer)
  plugins += shared_module('gstcamerastandin', 'gst/camera_standin.c', c_args: test_args, dependencies: gstreamer)
  plugins += shared_module('nvmm-standin', nvmm_sources, 'gst/nvmm/library.c', c_args: test_args,
                           include_directories: [includes, include_directories('gst/nvmm')], link_args: '-Wl,-Bsymbolic',
                           dependencies: [streamgraph_dep, gstreamer, cc.find_library('dl')])
endif

# Debian's own Python is the one that sees its python3-* packages.
python = find_program('/usr/bin/python3', 'python3', required: false)
if python.found() and not meson.is_cross_build()
  pytest = ['-B', '-m', 'pytest', '-q', '-rsfE', '-p', 'no:cacheprovider']
  # There are more workers than a small machine has cores, since many of the cases mostly wait.
  test('cli', python, args: [pytest, '-n', '4', meson.current_source_dir() / 'cli'],
       env: {'SG_BUILD': meson.project_build_root(), 'SG_SANITIZED': get_option('b_sanitize') == 'none' ? '' : '1'},
       depends: [sgrun, server_module, infer_module, messages_module, barcode_module, plugins,
                 have_gstreamer ? [gst_plugin, video_module, libav_module] : []], suite: 'cli', priority: 1, timeout: 1800)
  if have_python
    test('python', python, args: [pytest, meson.current_source_dir() / 'python'],
         env: {'SG_BUILD': meson.project_build_root()}, suite: 'python', timeout: 1200,
         depends: [sgrun, infer_module, messages_module, barcode_module, plugins, python_package, have_gstreamer ? video_module : []])
  endif
endif
