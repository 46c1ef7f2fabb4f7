sources = ['avx2.c', 'colour.cu', 'cpu.c', 'cuda.cu', 'gray16.cu', 'neon.c', 'rows.c', 'scalar.c', 'taps.c']
