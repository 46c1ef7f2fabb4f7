# Reads QR codes and other barcodes; see docs/codes.md.
#   sgrun graphs/barcode.yaml photo.path=parcels codes.formats=qr
nodes:
  photo: {type: source, pattern: label, width: 640, height: 360}
  codes: {type: barcode, in: photo}
  table: {type: sink, in: codes, path: "-"}
