# The built-in node types, in the order that `sgrun --list` shows them.
#   type:    FOLDER/NAME, for the descriptor sg_node_NAME
#   kernels: the folders of kernels/ that it uses
#   sources: its files, if they are not just FOLDER/NAME.c
node_types = [
  {'type': 'source/source'},
  {'type': 'sink/sink', 'kernels': ['convert', 'gray', 'subsample']},
  {'type': 'pixel/blur_gray', 'kernels': ['blur', 'gray', 'histogram']},
  {'type': 'measure/histogram', 'kernels': ['histogram', 'level']},
  {'type': 'mask/host_threshold', 'kernels': ['level'], 'sources': []}, # It is in threshold.c.
  {'type': 'mask/threshold', 'kernels': ['level']},
  {'type': 'mask/binarize', 'kernels': ['binarize']},
  {'type': 'geometry/normal_map', 'kernels': ['normals']},
  {'type': 'measure/corner_match', 'kernels': ['match', 'fit', 'blur']},
  {'type': 'measure/locate', 'kernels': ['locate', 'convert', 'gray']},
  {'type': 'measure/caliper', 'kernels': ['caliper']},
  {'type': 'geometry/project', 'kernels': ['project'], 'sources': ['geometry/project.c', 'geometry/project_basis.c']},
  {'type': 'geometry/crop'},
  {'type': 'geometry/resize', 'kernels': ['resize']},
  {'type': 'geometry/warp', 'kernels': ['warp']},
  {'type': 'geometry/undistort', 'kernels': ['warp']},
  {'type': 'pixel/convert', 'kernels': ['convert', 'bayer']},
  {'type': 'pixel/to_8bit', 'kernels': ['window']},
  {'type': 'pixel/blur', 'kernels': ['blur']},
  {'type': 'pixel/median', 'kernels': ['median']},
  {'type': 'pixel/bilateral', 'kernels': ['bilateral']},
  {'type': 'measure/stats', 'kernels': ['stats', 'means']},
  {'type': 'mask/morphology', 'kernels': ['morphology']},
  {'type': 'mask/sauvola', 'kernels': ['sauvola']},
  {'type': 'mask/hysteresis', 'kernels': ['hysteresis', 'blobs']},
  {'type': 'mask/foreground', 'kernels': ['foreground', 'hysteresis', 'blobs', 'convert']},
  {'type': 'mask/split', 'kernels': ['split']},
  {'type': 'measure/blobs', 'kernels': ['blobs']},
  {'type': 'measure/anomaly', 'kernels': ['anomaly', 'resize', 'convert'],
   'sources': ['measure/anomaly.c', 'measure/good_parts.c']},
  {'type': 'measure/barcode', 'kernels': ['convert', 'gray']},
  {'type': 'pixel/absdiff', 'kernels': ['absdiff']},
  {'type': 'expr/expr', 'sources': ['expr/expr.c', 'expr/evaluate.c', 'expr/lower.c', 'expr/names.c',
                                    'expr/parse.c', 'expr/ports.c', 'expr/rows.c', 'expr/tokens.c']},
  {'type': 'expr/filter'},
  {'type': 'expr/column'},
  {'type': 'pixel/delay', 'kernels': ['delay']},
  {'type': 'pixel/background', 'kernels': ['background']},
  {'type': 'measure/movers', 'kernels': ['movers']},
  {'type': 'geometry/shift', 'kernels': ['shift', 'warp']},
  {'type': 'tracking/track',
   'sources': ['tracking/track.c', 'tracking/tracker.c', 'tracking/target.c', 'tracking/leap.c',
               'tracking/assignment.c', 'tracking/box_tree.c']},
  {'type': 'tracking/zone',
   'sources': ['tracking/zone.c', 'tracking/crossings.c', 'tracking/trail.c', 'tracking/outline.c']},
  {'type': 'tracking/ground', 'sources': ['tracking/ground.c', 'tracking/mapping.c', 'tracking/walk.c']},
  {'type': 'pixel/overlay', 'kernels': ['overlay', 'convert']},
  {'type': 'pixel/redact', 'kernels': ['redact', 'convert']},
  {'type': 'network/tensor', 'kernels': ['tensor', 'convert'],
   'sources': ['network/tensor.c', 'network/places.c', 'network/presets.c', 'network/recipe.c']},
  {'type': 'network/infer'},
  {'type': 'network/detect', 'kernels': ['detect'],
   'sources': ['network/detect.c', 'network/detect_layouts.c', 'network/labels.c']},
  {'type': 'network/classify'},
  {'type': 'network/text'},
  {'type': 'network/segment', 'kernels': ['segment']},
]

# The tables sg_feed_NAME, sg_writer_NAME and sg_codec_NAME, each in NAME.c or, as FILE:NAME, in FILE.c.
# The first that suits is used.
feeds = ['pattern', 'tables', 'video', 'images']
writers = ['gst', 'nothing', 'messages', 'video', 'records', 'files']
codecs = ['jsonl', 'csv', 'npy', 'png', 'jpeg', 'tiff', 'bmp', 'webp', 'pnm', 'pnm:pgm', 'pnm:ppm', 'ply']

node_sources = files(
  'codecs/calibration.c',
  'codecs/codecs.c',
  'codecs/file_kind.c',
  'codecs/metadata.c',
  'codecs/npy_read.c',
  'codecs/npy_tensor.c',
  'codecs/npy_write.c',
  'codecs/picture.c',
  'codecs/reader.c',
  'codecs/result.c',
  'codecs/table_lines.c',
  'codecs/whole_picture.c',
  'geometry/warping.c',
  'sink/events.c',
  'sink/old_files.c',
  'sink/retention.c',
  'sink/series.c',
  'sink/video_format.c',
  'source/listing.c',
  'source/patterns/chart.c',
  'source/patterns/chessboard.c',
  'source/patterns/counters.c',
  'source/patterns/grains.c',
  'source/patterns/label.c',
  'source/patterns/page.c',
  'source/patterns/parts.c',
  'source/patterns/patterns.c',
  'source/patterns/plate.c',
  'source/patterns/room.c',
  'source/patterns/traffic.c',
  'source/patterns/vignette.c',
  'source/patterns/weave.c',
  'source/table_file.c',
  'support/boxes.c',
  'support/builtin.c',
  'support/colour_terms.c',
  'support/columns.c',
  'support/dispatch.c',
  'support/figures.c',
  'support/file_error.c',
  'support/module.c',
  'support/pixels.c',
  'support/template.c',
  'support/time_text.c',
)

cuda_node_sources = files('source/gpu_reader.c', 'codecs/nvjpeg.c')

kernel_folders = []
each_node = []
foreach node : node_types
  each_node += 'X(SgNodeType, sg_node_@0@)'.format(node['type'].split('/')[1])
  node_sources += files(node.get('sources', node['type'] + '.c'))
  foreach folder : node.get('kernels', [])
    if folder not in kernel_folders
      kernel_folders += folder
    endif
  endforeach
endforeach
lists = {'EACH_NODE(X)': ' '.join(each_node)}
foreach kind, list : {'Feed': ['source', feeds], 'Writer': ['sink', writers], 'Codec': ['codecs', codecs]}
  each = []
  foreach name : list[1]
    each += 'X(Sg@0@, sg_@1@_@2@)'.format(kind, kind.to_lower(), name.split(':')[-1])
    node_sources += files(list[0] / name.split(':')[0] + '.c')
  endforeach
  lists += {'EACH_@0@(X)'.format(kind.to_upper()): ' '.join(each)}
endforeach
configure_file(output: 'lists.h', configuration: lists)

# The library looks for its modules in this folder beside it, so the build has links to them there.
module_links = meson.project_build_root() / 'streamgraph'
run_command('mkdir', '-p', module_links, check: true)
run_command('ln', '-sf', '../nodes/video/video.so', '../nodes/video/libav.so', '../nodes/network/onnx/infer.so',
            '../nodes/messages/messages.so', '../nodes/measure/zxing/barcode.so', '../tools/server/server.so',
            module_links, check: true)

yaml = dependency('yaml-0.1', include_type: 'system')
json = dependency('json-c', version: '>= 0.15', include_type: 'system')
png = dependency('libpng', version: '>= 1.6.32', required: get_option('png'), include_type: 'system')
jpeg = dependency('libjpeg', required: get_option('jpeg'), include_type: 'system')
tiff = dependency('libtiff-4', required: get_option('tiff'), include_type: 'system')
webp = dependency('libwebpdemux', required: get_option('webp'), include_type: 'system')
webp_decoder = webp.found() ? dependency('libwebp', include_type: 'system') : []
# Only stb_image's BMP decoder is wanted, and that is compiled from its header.
stb = dependency('stb', required: get_option('bmp'), include_type: 'system')
exif = dependency('libexif', required: png.found() or jpeg.found() or webp.found(), include_type: 'system')
node_deps = [yaml, json, png, jpeg, tiff, webp, webp_decoder, exif, libm,
             stb.partial_dependency(compile_args: true, includes: true)]

node_args = []
foreach name, codec : {'PNG': [png, ['codecs/png_write.c']],
                       'JPEG': [jpeg, ['codecs/jpeg_series.c', 'codecs/jpeg_write.c']],
                       'TIFF': [tiff, ['codecs/tiff_pages.c', 'codecs/tiff_stream.c', 'codecs/tiff_write.c']],
                       'BMP': [stb, []],
                       'WEBP': [webp, []],
                       'EXIF': [exif, []]}
  node_args += '-DSG_HAVE_@0@=@1@'.format(name, codec[0].found().to_int())
  if codec[0].found()
    node_sources += files(codec[1])
  endif
endforeach
