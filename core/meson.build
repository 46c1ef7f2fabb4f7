graph_sources = files(
  'graph/adapters.c',
  'graph/advice.c',
  'graph/byte_marks.c',
  'graph/document.c',
  'graph/graph.c',
  'graph/include.c',
  'graph/inputs.c',
  'graph/installed.c',
  'graph/lists.c',
  'graph/load.c',
  'graph/load_keys.c',
  'graph/mark.c',
  'graph/names.c',
  'graph/needs.c',
  'graph/numbers.c',
  'graph/param_set.c',
  'graph/params.c',
  'graph/plugins.c',
  'graph/settings.c',
  'graph/types.c',
  'graph/wires.c',
  'plan/assign.c',
  'plan/compare.c',
  'plan/condition.c',
  'plan/copies.c',
  'plan/devices.c',
  'plan/find.c',
  'plan/fuse.c',
  'plan/gates.c',
  'plan/group.c',
  'plan/hold.c',
  'plan/infer.c',
  'plan/join.c',
  'plan/limit.c',
  'plan/plan.c',
  'plan/print.c',
  'plan/print_dot.c',
  'plan/print_json.c',
  'plan/print_ptx.c',
  'plan/prune.c',
  'plan/regions.c',
  'plan/sort.c',
  'plan/streams.c',
  'plan/verify.c',
)
core_sources = files(
  'base/cells.c',
  'base/error.c',
  'base/format.c',
  'base/hint.c',
  'base/json.c',
  'base/output.c',
  'base/passwords.c',
  'base/path.c',
  'base/place.c',
  'base/placing.c',
  'base/row_types.c',
  'base/shape.c',
  'base/tensor.c',
  'base/thread.c',
  'device/cpu.c',
  'device/device.c',
  'device/name.c',
  'device/pool.c',
  'device/set.c',
  'device/sim.c',
  'device/sim_queue.c',
  'executor/executor.c',
  'executor/polling.c',
  'executor/split.c',
  'formula/bands.c',
  'formula/code.c',
  'formula/flatten.c',
  'formula/formula.c',
  'formula/maths.c',
  'formula/ptx.c',
  'formula/ptx_operations.c',
  'formula/ptx_pixels.c',
  'formula/ptx_writer.c',
  'formula/reading.c',
  'formula/step.c',
  'formula/strips.c',
  'formula/terms.c',
  'frame/batch.c',
  'frame/equipment.c',
  'frame/frame.c',
  'frame/parcel.c',
  'frame/prepared.c',
  'frame/replay.c',
  'frame/run_plan.c',
  'frame/slot.c',
  'frame/step.c',
  'frame/watch.c',
  'report/figures.c',
  'report/journal.c',
  'report/timeline.c',
  'report/trace.c',
  'run/admission.c',
  'run/backlog.c',
  'run/caller.c',
  'run/changes.c',
  'run/describe.c',
  'run/devices.c',
  'run/exchange.c',
  'run/files.c',
  'run/flight.c',
  'run/life.c',
  'run/lulls.c',
  'run/node.c',
  'run/open.c',
  'run/pairing.c',
  'run/part.c',
  'run/partition.c',
  'run/plans.c',
  'run/preview.c',
  'run/queues.c',
  'run/reload.c',
  'run/results.c',
  'run/run.c',
  'run/set.c',
  'run/sinks.c',
  'run/source.c',
  'run/stats.c',
  'run/trial.c',
  'run/watching.c',
)
if have_cuda
  core_sources += files('device/cuda.c', 'device/cuda_context.c', 'device/cuda_replay.c', 'formula/cuda.c')
  foreach name : ['device/cuda_mark', 'formula/reading']
    core_sources += custom_target(name.underscorify(), input: name + '.cu', output: name.underscorify() + '.o',
                                  depfile: name.underscorify() + '.d', command: nvcc_command)
  endforeach
else
  core_sources += files('device/no_cuda.c')
endif
if isa[0] != 'none'
  vector_kernels = [vector_kernels, static_library('strips', 'formula/strips.c', c_args: [strict, vector_args],
                                                   include_directories: includes, gnu_symbol_visibility: 'hidden')]
endif
core_args = ['-DSG_VERSION="@0@"'.format(meson.project_version())]

# The library finds the graphs from its own place, so a prefix can move. The build has a link to them.
graphs_folder = get_option('datadir') / 'streamgraph/graphs'
to_prefix = '.'
foreach level : get_option('libdir').split('/')
  to_prefix = to_prefix / '..'
endforeach
core_args += ['-DSG_GRAPHS_FROM_LIBRARY="@0@"'.format(to_prefix / graphs_folder),
              '-DSG_GRAPHS_FOLDER="@0@"'.format(get_option('prefix') / graphs_folder)]
run_command('ln', '-sfnr', meson.project_source_root() / 'graphs',
            meson.project_build_root() / 'streamgraph-graphs', check: true)

core_args += '-DSG_HAVE_NVTX=@0@'.format(
  (have_cuda and cc.has_header('nvtx3/nvToolsExt.h', dependencies: cudart)).to_int())
if have_cuda
  # Only the number is wanted of an SM such as 90a.
  core_args += '-DSG_CUDA_ARCHS=' + ','.join(cuda_archs).replace('a', '').replace('f', '')
endif
core_deps = [yaml, json, cudart, threads, libm, cc.find_library('dl')]

# Reading and planning a graph are no part of any frame's time, so that code is built for size.
before_frames = static_library(
  'graph', graph_sources, c_args: [strict, core_args, get_option('optimization') == '3' ? '-Os' : []],
  include_directories: includes, dependencies: core_deps, gnu_symbol_visibility: 'hidden')
