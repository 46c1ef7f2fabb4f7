network = []
have_messages = true
foreach name, version : {'libmosquitto': '2.0', 'libcurl': '7.80', 'openssl': '1.1.1', 'zlib': '1.2.9'}
  network += dependency(name, version: '>= ' + version, required: get_option('messages'), include_type: 'system')
  have_messages = have_messages and network[-1].found()
endforeach

messages_module = not have_messages ? [] : shared_module(
  'messages', 'aside.c', 'destination.c', 'folder.c', 'http.c', 'lookup.c', 'module.c', 'mqtt.c', 'outbox.c',
  'record.c', 'sender.c', 'spool.c', 'trust.c', name_prefix: '',
  c_args: [strict, core_args], include_directories: includes, gnu_symbol_visibility: 'hidden',
  dependencies: [streamgraph_dep, network, threads, libm],
  install: true, install_dir: get_option('libdir') / 'streamgraph', install_rpath: '$ORIGIN/..')
