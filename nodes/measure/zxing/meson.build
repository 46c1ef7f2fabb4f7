zxing = dependency('zxing', version: ['>= 1.4', '< 3'], method: 'pkg-config', required: get_option('barcode'),
                   include_type: 'system')
have_barcode = zxing.found() and add_languages('cpp', native: false, required: get_option('barcode'))
barcode_module = []
if not have_barcode
  subdir_done()
endif

zxing_major = zxing.version().split('.')[0]
barcode_module += executable(
  'barcode-reader', 'reader.cpp', zxing_major == '1' ? 'same_code.cpp' : [],
  cpp_args: ['-Wconversion', '-Wshadow', '-DSG_ZXING_MAJOR=' + zxing_major], override_options: ['cpp_std=c++17'],
  include_directories: includes, dependencies: zxing, install: true, install_dir: get_option('libdir') / 'streamgraph')
barcode_module += shared_module(
  'barcode', 'module.c', name_prefix: '', c_args: [strict, core_args], include_directories: includes,
  gnu_symbol_visibility: 'hidden', dependencies: [streamgraph_dep, threads, cc.find_library('dl')],
  install: true, install_dir: get_option('libdir') / 'streamgraph', install_rpath: '$ORIGIN/..')
