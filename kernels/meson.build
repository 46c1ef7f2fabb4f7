# On x86 a short loop is slower if it straddles two cache lines, so without aligned loops a kernel's
# speed would depend on where the linker puts it.
instruction_sets = {'x86_64': ['avx2', ['-mavx2', '-mfma', '-falign-loops=64']], 'aarch64': ['neon', []]}
isa = instruction_sets.get(host_machine.cpu_family(), ['none', []])

# Each folder's meson.build sets `sources`, and a file's name says how it is built:
#   cpu.c           twice, as the scalar version and as the vector one
#   avx2.c, neon.c  only for that instruction set
#   *.cu            by nvcc, if there is one
kernel_sources = files('launch.c')
vector_sources = []
cuda_sources = []
foreach folder : kernel_folders
  subdir(folder)
  foreach source : sources
    if source in ['cpu.c', isa[0] + '.c']
      vector_sources += files(folder / source)
    endif
    if source.endswith('.cu')
      cuda_sources += folder / source
    elif source not in ['avx2.c', 'neon.c']
      kernel_sources += files(folder / source)
    endif
  endforeach
endforeach

# Only these files get the instruction set's flag, so the library runs on a processor without it.
vector_kernels = []
if isa[0] != 'none'
  vector_args = [isa[1], '-fno-trapping-math', '-DSG_VECTOR_BUILD']
  # They count on -O3 for their speed, but whoever asks for -O1 wants a quick build.
  if get_option('optimization') != '1'
    vector_args += '-O3'
  endif
  vector_kernels = static_library(isa[0], vector_sources, c_args: [strict, vector_args],
                                  include_directories: includes, gnu_symbol_visibility: 'hidden')
endif

# meson's own CUDA language misses header changes before 1.4, and links the C++ runtime. So this is a
# C project that calls nvcc itself.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc',
                    required: get_option('cuda').disable_auto_if(meson.is_cross_build()))
have_cuda = nvcc.found()
cudart = declare_dependency(compile_args: '-DSG_HAVE_CUDA=0')
if have_cuda
  choice = run_command(meson.project_source_root() / 'tools/choose-sm', nvcc, ' '.join(get_option('sm')), check: false)
  answer = choice.stdout().strip()
  have_cuda = choice.returncode() == 0
  if have_cuda
    cuda_archs = answer.split()
  elif get_option('cuda').enabled()
    error(answer + '; put another nvcc first on PATH, or choose -Dcuda=disabled')
  else
    warning('building without CUDA: ' + answer)
    cudart = declare_dependency(compile_args: ['-DSG_HAVE_CUDA=0', '-DSG_WHY_NO_CUDA="@0@"'.format(answer)])
  endif
endif
if have_cuda
  nvcc_home = import('fs').parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()) / '..'
  cuda_homes = [nvcc_home, nvcc_home / 'targets' / host_machine.cpu_family() + '-linux', nvcc_home / 'targets/sbsa-linux']
  cuda_lib_dirs = []
  cuda_includes = []
  foreach home : cuda_homes
    cuda_lib_dirs += [home / 'lib64', home / 'lib']
    if home / 'include' != '/usr/bin/../include' and import('fs').exists(home / 'include/cuda_runtime_api.h')
      cuda_includes += ['-isystem' + home / 'include']
    endif
  endforeach
  cudart = declare_dependency(
    compile_args: cuda_includes + ['-DSG_HAVE_CUDA=1'],
    dependencies: [cc.find_library('cudart_static', dirs: cuda_lib_dirs), cc.find_library('dl'),
                   cc.find_library('rt'), threads])

  nvcc_args = ['-O3', '-std=c++17', '--fmad=false', '-I' + meson.project_source_root(),
               '-I' + meson.project_source_root() / 'core/include', '-Xfatbin=-compress-all',
               '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics,-fvisibility=hidden,-Wall']
  # Every driver for CUDA 13 can unpack this, but some for CUDA 12 cannot.
  if run_command(nvcc, '--version', check: true).stdout().split('release ')[1].version_compare('>= 13')
    nvcc_args += '--compress-mode=size'
  endif
  # The default set is assembled from one PTX, which takes less than half the time.
  foreach arch : cuda_archs
    ptx = get_option('sm') == [] ? cuda_archs[0] : arch
    nvcc_args += '-gencode=arch=compute_@0@,code=sm_@1@'.format(ptx, arch)
  endforeach
  # With this PTX, the driver can compile for a GPU that is newer than the list.
  nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(cuda_archs[0])
  if get_option('werror')
    nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
  endif
  nvcc_command = [nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
  foreach source : cuda_sources
    name = source.split('.')[0].underscorify()
    kernel_sources += custom_target(name, input: source, output: name + '.o', depfile: name + '.d',
                                    command: nvcc_command)
  endforeach
endif
