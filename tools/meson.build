# The relative run path finds the library under any prefix, with no ldconfig.
sgrun = executable('sgrun', 'sgrun/describe.c', 'sgrun/graphs.c', 'sgrun/main.c', 'sgrun/options.c',
                   'sgrun/report.c', 'sgrun/schema.c', 'sgrun/watch.c',
                   c_args: strict, dependencies: [streamgraph_dep, threads, json, libm], install: true,
                   install_dir: for_wheel ? python_package_folder : get_option('bindir'),
                   install_rpath: '$ORIGIN/..' / get_option('libdir'))
install_data('add-onnxruntime', rename: 'streamgraph-add-onnxruntime', install_dir: get_option('bindir'))
if for_wheel
  # As an entry point it runs on the environment's own Python, whatever the PATH is.
  configure_file(input: 'free-batch', output: '_free_batch.py', copy: true,
                 install: true, install_dir: python_package_folder)
else
  install_data('free-batch', rename: 'streamgraph-free-batch', install_dir: get_option('bindir'))
endif
install_man('sgrun/sgrun.1')
install_data('sgrun/completion.bash', rename: 'sgrun',
             install_dir: get_option('datadir') / 'bash-completion/completions')
